"""The commands that write a report."""

from argparse import Namespace

from diffusion.core.files import require_new_folder
from diffusion.study import layout
from diffusion.study.record import Record
from diffusion.study.report.results import Results
from diffusion.study.report.writing import write_results


def run(arguments: Namespace) -> None:
    require_new_folder(arguments.out)
    write_results(Results(Record.load(arguments.study / layout.RECORD)), arguments.out, {})
