"""Train, sample and score one arm under every seed: `python -m stages.run ARM`."""

import sys

from diffusion.study.arm import read_job, run_arm
from diffusion.study.launch import spread_over, start


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit("usage: python -m stages.run ARM")
    job = read_job(sys.argv[1])
    spread_over(job.compute.processes, "stages.run")
    run_arm(job)


if __name__ == "__main__":
    start(main)
