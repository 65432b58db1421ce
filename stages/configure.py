"""Check all of params.yaml before anything is trained, and write each stage's settings."""

from diffusion.study import layout
from diffusion.study.checks import check_study
from diffusion.study.launch import start
from diffusion.study.params import read_params
from diffusion.study.planning import write_jobs
from diffusion.study.plugins import load_plugins
from diffusion.study.record import Record


def main() -> None:
    study = read_params(layout.PARAMS)
    load_plugins(layout.PLUGINS)
    check_study(study)
    write_jobs(study, Record.load_if_whole(layout.RECORD))


if __name__ == "__main__":
    start(main)
