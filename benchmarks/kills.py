"""Kill `dvc repro` at seeded random moments in every stage, and check that nothing changes.

A small study is run once in peace. It is then run again from nothing, and killed with SIGKILL, DVC
and all, a few times in each stage before that stage is allowed to finish.
"""

import os
import random
import signal
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import yaml

from benchmarks.timing import RESULTS, command_time
from diffusion.core.files import write_json
from diffusion.study.new_study import create_study

KILLS = 24
SMALL = {"T": 50, "seeds": [0], "features": {"steps": 100}, "sample": {"n": 512}}
ARMS = {"baseline": {"schedule": "linear", "train": {"steps": 60}}, "candidate": {}}


def new_study(folder: Path) -> Path:
    create_study(folder)
    params = yaml.safe_load((folder / "params.yaml").read_bytes()) | SMALL | {"arms": ARMS}
    (folder / "params.yaml").write_text(yaml.safe_dump(params, sort_keys=False))
    return folder


def reproduce(
    folder: Path, delay: Callable[[str], float | None]
) -> tuple[dict[str, float], str | None]:
    """Run `dvc repro`, and kill it that long into the first stage for which there is a delay.

    Return when each stage began, and the stage in which the kill came.
    """
    began = {}
    with subprocess.Popen(
        ["dvc", "repro"],
        cwd=folder,
        env=os.environ | {"PYTHONUNBUFFERED": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        start_new_session=True,
    ) as run:
        for line in run.stdout or ():
            if line.startswith("Running stage"):
                began[stage := line.split("'")[1]] = time.monotonic()
                if (seconds := delay(stage)) is not None:
                    time.sleep(seconds)
                    os.killpg(run.pid, signal.SIGKILL)
                    return began, stage
    if run.returncode:
        raise RuntimeError(f"`dvc repro` failed in {folder}")
    return began | {"": time.monotonic()}, None


def results(folder: Path) -> dict[Path, bytes]:
    files = [*folder.glob("metrics/*"), *folder.glob("plots/*"), *folder.glob("data/*/*-0.*")]
    return {file.relative_to(folder): file.read_bytes() for file in files}


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        calm, stormy = new_study(Path(scratch, "calm")), new_study(Path(scratch, "stormy"))
        began, _ = reproduce(calm, lambda _: None)
        stages, times, dice = list(began)[:-1], list(began.values()), random.Random(0)
        killed: Counter[str] = Counter()

        def delay(stage: str) -> float | None:
            """A stage that outruns its share of the kills leaves the rest to the next."""
            place = stages.index(stage)
            if killed.total() >= KILLS * (place + 1) / len(stages):
                return None
            return dice.random() * (times[place + 1] - times[place])

        while stage := reproduce(stormy, delay)[1]:
            killed[stage] += 1
            print("killed in", stage, flush=True)
        command_time(stormy, "dvc", "status", "--quiet")
        outcome = {"kills": killed, "unchanged": results(calm) == results(stormy)}
    write_json(RESULTS / "kills.json", outcome)
    print(outcome)


if __name__ == "__main__":
    main()
