"""Train, sample and score one arm under every seed: `python -m stages.run ARM`."""

import sys

from diffusion.study.arm import run_arm
from diffusion.study.fits import as_run, read_fits
from diffusion.study.jobs import ArmJob
from diffusion.study.launch import spread_over, start


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit("usage: python -m stages.run ARM")
    job = ArmJob.read(sys.argv[1])
    spread_over(job.compute.processes, "stages.run")
    run_arm(job.model_copy(update={"arm": as_run(job.arm, read_fits().get(job.name))}))


if __name__ == "__main__":
    start(main)
