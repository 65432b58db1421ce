"""Kill `dvc repro` at seeded random moments in every stage, and check that nothing changes.

A small study is run once in peace. It is then run again from nothing, and killed with SIGKILL, DVC
and all, a few times in each stage before that stage is allowed to finish.
"""

import os
import random
import signal
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.studies import new_study, reproducing, stage_seconds
from benchmarks.timing import RESULTS
from diffusion.core.files import write_json
from diffusion.study.locks import set_aside_damaged_lock

KILLS = 24
# The candidate trains for long enough to save its state, and so to be resumed.
SMALL = {
    "T": 50,
    "seeds": [0, 1],
    "arms": {"baseline": {"schedule": "linear", "train": {"steps": 60}}, "candidate": {}},
    "train": {"steps": 400},
    "features": {"steps": 100},
    "sample": {"n": 512},
}


def results(folder: Path) -> dict[Path, bytes]:
    files = [*folder.glob("metrics/*"), *folder.glob("plots/*"), *folder.glob("data/*/*-[01].*")]
    return {file.relative_to(folder): file.read_bytes() for file in files}


def killed_in(
    folder: Path, seconds: dict[str, float], kills: int, dice: random.Random
) -> str | None:
    """Kill the first stage that is owed a kill. One that outruns its share passes the rest on."""
    set_aside_damaged_lock(folder)
    with reproducing(folder) as (group, stages):
        for stage in stages:
            if kills < KILLS * (list(seconds).index(stage) + 1) / len(seconds):
                time.sleep(dice.random() * seconds[stage])
                os.killpg(group, signal.SIGKILL)
                return stage
    return None


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        calm, stormy = (new_study(Path(scratch, name), SMALL) for name in ("calm", "stormy"))
        seconds, dice = stage_seconds(calm), random.Random(0)
        del seconds["start"]
        killed: Counter[str] = Counter()
        while stage := killed_in(stormy, seconds, killed.total(), dice):
            killed[stage] += 1
            print("killed in", stage, flush=True)
        outcome = {"kills": killed, "unchanged": results(calm) == results(stormy)}
    write_json(RESULTS / "kills.json", outcome)
    print(outcome)


if __name__ == "__main__":
    main()
