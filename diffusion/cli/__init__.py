"""The `diffusion-study` command."""

from diffusion.cli.parser import build_parser
from diffusion.core.errors import one_line_errors


def main(argv: list[str] | None = None) -> None:
    arguments = build_parser().parse_args(argv)
    # Imported late, so that --help never waits for torch.
    with one_line_errors():
        if arguments.command == "init":
            from diffusion.study.new_study import create_study

            create_study(arguments.folder)
        else:
            from diffusion.cli.commands import run

            run(arguments)
