"""The command line's options and help."""

import re
from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path
from typing import get_args

from diffusion import __version__
from diffusion.core.names import SamplerName
from diffusion.core.shapes import Size, as_size

_SCHEDULE = "a name, or one with options such as '{name: normal, mean: -1}'"


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="diffusion-study",
        description="Find out which diffusion noise schedule is better for your data and budget.",
        epilog="To begin: diffusion-study init mine && cd mine && dvc repro",
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, example: str) -> ArgumentParser:
        epilog = f"Example: diffusion-study {name} {example}"
        return commands.add_parser(name, help=summary, description=summary, epilog=epilog)

    init = command("init", "make a new git and DVC study that is ready to run", "mine")
    init.add_argument("folder", type=Path, metavar="DIR", help="a new or empty folder")

    checkpoint = "data/checkpoints/candidate-0.safetensors"
    sample = command("sample", "draw images from a checkpoint", f"{checkpoint} -o grid.png")
    _add_model_options(sample)
    sample.add_argument("-n", type=int, default=64, help="how many images (default: 64)")
    sample.add_argument("--grid", help="sample on another schedule's levels, or on karras")
    unclamped = "let the estimated image leave [-1, 1]; a bounded_v model keeps it inside anyway"
    sample.add_argument("--no-clamp", action="store_true", help=unclamped)

    edit = command(
        "edit", "noise images to an SNR and redraw them", f"{checkpoint} a.png --snr 0.3 -o new.png"
    )
    _add_model_options(edit)
    _add_inputs(edit)
    edit.add_argument("--snr", type=float, required=True, help="10 retouches, 0.03 reinvents")

    inpaint = command(
        "inpaint", "redraw the masked part of images", f"{checkpoint} a.png --mask m.png -o new.png"
    )
    _add_model_options(inpaint)
    _add_inputs(inpaint)
    marked = "white on black where to redraw, or the picture with that part erased"
    inpaint.add_argument("--mask", type=Path, required=True, help=marked)
    inpaint.add_argument("--snr", type=float, default=0, help="where to start (default: 0, noise)")
    inpaint.add_argument(
        "--resample",
        type=int,
        default=3,
        help="times to take each step, to mend the seam (default: 3)",
    )

    export = command(
        "export", "write a checkpoint as a diffusers pipeline", f"{checkpoint} -o mine"
    )
    _add_checkpoint(export)
    export.add_argument("-o", "--out", type=Path, required=True, help="a new folder")
    _add_class(export, "build this class in, for the stock pipeline (default: keep them all)")
    _add_plugins(export)

    snr = command("snr", "print the index of the step nearest to an SNR", "1 --schedule linear")
    snr.add_argument("snr", type=float, metavar="SNR", help="signal-to-noise ratio, 0 or more")
    snr.add_argument("--schedule", default="cosine", help=f"{_SCHEDULE} (default: cosine)")
    _add_schedule_options(snr)

    scheduler = command(
        "scheduler", "write a schedule as a config that diffusers loads", "cosine --shift 1 -o mine"
    )
    scheduler.add_argument("schedule", metavar="SCHEDULE", help=_SCHEDULE)
    scheduler.add_argument("-o", "--out", type=Path, required=True, help="a new folder")
    scheduler.add_argument(
        "--prediction-type",
        choices=("epsilon", "sample", "v_prediction"),
        default="v_prediction",
        help="what your network predicts, unless it is a flow (default: v_prediction)",
    )
    _add_schedule_options(scheduler)

    score = command("score", "score images against a study's held-out images", "my-samples/")
    score.add_argument("images", type=Path, metavar="IMAGES", help="a folder, or a file of many")
    _add_range(score)
    score.add_argument(
        "--study", type=Path, default=Path(), help="a study that has been run (default: here)"
    )
    score.add_argument("--levels", type=int, help="quantise both sides first, as for token models")

    compare = command(
        "compare",
        "give the verdict on samples that any program drew",
        "linear/ cosine/ --real images/ -o verdict",
    )
    _add_comparison_options(compare)
    _add_report_options(compare)

    report = command("report", "redo a study's statistics and figures from its record", "-o again")
    report.add_argument("study", type=Path, nargs="?", default=Path(), help="(default: here)")
    _add_report_options(report)
    return parser


def _add_schedule_options(parser: ArgumentParser) -> None:
    parser.add_argument("-T", "--T", type=float, default=300, help="its steps (default: 300)")
    parser.add_argument("--shift", type=float, default=0, help="added to its log-SNR (default: 0)")
    _add_plugins(parser)


def _add_comparison_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    sets = "a folder with a subfolder or array file for each training seed, or a single set"
    add("arms", type=Path, nargs="+", metavar="ARM", help=f"{sets}; the first is the baseline")
    add(
        "--real",
        type=Path,
        required=True,
        help="the real images, with their split if they have one",
    )
    add("--size", type=_size, help="N or HxW, which all are scaled to, as data.size")
    add("--channels", type=int, help="1 or 3, as data.channels")
    add("--splits", default="null", help="what the real images' parts are, as data.splits")
    add(
        "--judge", action="append", default=[], help="a name, or YAML with options; may be repeated"
    )
    margin = "a gap under this share does not matter (default: 0.1)"
    add("--equivalent-within", type=float, default=0.1, help=margin)
    add("--paired", action="store_true", help="sets in the same place share their seed")
    add("--device", default="auto", help="cpu, cuda or mps (default: the best)")
    _add_range(parser)
    _add_plugins(parser)


def _add_report_options(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--out", type=Path, required=True, help="a new folder")
    parser.add_argument("--pdf", action="store_true", help="also each figure as PDF, without title")


def _size(text: str) -> Size:
    if not (found := re.fullmatch(r"(\d+)(?:[x×](\d+))?", text.lower())):
        raise ArgumentTypeError(f"should be like 32, or 32x48 for height and width (got {text!r})")
    return as_size((int(found[1]), int(found[2] or found[1])))


def _add_checkpoint(parser: ArgumentParser) -> None:
    parser.add_argument("checkpoint", type=Path, metavar="CHECKPOINT", help="a .safetensors file")


def _add_class(parser: ArgumentParser, summary: str) -> None:
    parser.add_argument("--class", dest="label", metavar="NAME", help=summary)


def _add_model_options(parser: ArgumentParser) -> None:
    _add_checkpoint(parser)
    parser.add_argument(
        "-o",
        "--out",
        type=Path,
        required=True,
        help="a new .png for one sheet of all the results, or a new folder for a PNG each",
    )
    samplers = ", ".join([*get_args(SamplerName), "fast"])
    parser.add_argument("--sampler", default="ancestral", help=f"{samplers} (default: ancestral)")
    parser.add_argument("--steps", type=int, help="how many noise levels to visit (default: all)")
    _add_class(parser, "the class to draw, if the model has classes (default: any)")
    parser.add_argument(
        "--guidance", type=float, default=1.0, help="classifier-free guidance (default: 1, none)"
    )
    parser.add_argument("--seed", type=int, default=0, help="of the noise (default: 0)")
    parser.add_argument("--device", default="auto", help="cpu, cuda or mps (default: the best)")
    _add_plugins(parser)


def _add_inputs(parser: ArgumentParser) -> None:
    parser.add_argument(
        "images",
        type=Path,
        nargs="+",
        metavar="IMAGE",
        help="files or folders; each image comes back at its own size",
    )
    _add_range(parser)


def _add_range(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--range",
        type=float,
        nargs=2,
        metavar=("BLACK", "WHITE"),
        help="the values of black and white in the images (default: told from the values)",
    )


def _add_plugins(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--plugins",
        type=Path,
        metavar="DIR",
        help="import your own schedules, processes, networks and judges",
    )
