"""The `diffusion-study` command."""

import importlib
import signal

from diffusion.cli.parser import build_parser
from diffusion.core.errors import one_line_errors

_MODULES = {
    "init": "study.new_study",
    "report": "cli.reports",
    "compare": "cli.reports",
    "export": "cli.export",
}


def main(argv: list[str] | None = None) -> None:
    arguments = build_parser().parse_args(argv)
    # Imported late, so that --help never waits for torch. Ctrl-C inside a compiled library's
    # import would print a traceback, so meanwhile it simply ends the process.
    handler = signal.signal(signal.SIGINT, signal.SIG_DFL)
    module = importlib.import_module(f"diffusion.{_MODULES.get(arguments.command, 'cli.commands')}")
    with one_line_errors():
        signal.signal(signal.SIGINT, handler)
        module.run(arguments)
