"""Copy each run's files to data/checkpoints, data/logs, data/samples and data/scores."""

from diffusion.study import layout
from diffusion.study.jobs import ReportJob
from diffusion.study.launch import start
from diffusion.study.publishing import publish


def main() -> None:
    study = ReportJob.read().study
    runs = [layout.Run(arm, seed) for arm in study.arms for seed in study.seeds]
    copies = {name: file for run in runs for name, file in run.public_files().items()}
    publish(((name, file.read_bytes()) for name, file in copies.items()), layout.COLLECTED)


if __name__ == "__main__":
    start(main)
