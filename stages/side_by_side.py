"""Run the study's independent stages side by side: `python -m stages.side_by_side JOBS`.

The cores are divided between the jobs, unless OMP_NUM_THREADS is set.
"""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from diffusion.core.errors import StudyError
from diffusion.study.layout import Run
from diffusion.study.params import read_params
from stages.common.launch import start


def main() -> None:
    if len(sys.argv) != 2 or not sys.argv[1].isdecimal() or int(sys.argv[1]) < 1:
        raise StudyError("the number of jobs must be a whole number of 1 or more")
    jobs = int(sys.argv[1])
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    os.environ.setdefault("OMP_NUM_THREADS", str(max(1, cores // jobs)))
    study = read_params(Path("params.yaml"))
    runs = [Run(arm, seed) for arm in study.arms for seed in study.seeds]
    waves = [
        ["configure"],
        ["fetch"],
        [f"train@{run}" for run in runs],
        ["features", *(f"sample@{run}" for run in runs)],
        [f"frechet@{run}" for run in runs],
        ["report"],
    ]
    for wave in waves:
        with ThreadPoolExecutor(jobs) as pool:
            list(pool.map(reproduce, wave))


def reproduce(stage: str) -> None:
    command = [sys.executable, "-m", "dvc", "--wait-for-lock", "repro", "--single-item", stage]
    if subprocess.run(command, check=False).returncode:
        raise StudyError(f"{stage} failed")


if __name__ == "__main__":
    start(main)
