"""A plain `dvc repro` in a new study, against the peer's study of one seed.

The peer's time is summed from its parts, which `benchmarks.race` must have measured just before.
"""

import json
import resource
import tempfile
from pathlib import Path

from benchmarks.timing import RESULTS, command_time, timed
from diffusion.core.files import write_json
from diffusion.core.hardware import choose_hardware
from diffusion.metrics.judge_training import train_judge
from diffusion.sources import Dataset
from diffusion.study import layout
from diffusion.study.new_study import create_study

ROLES = {"linear": "baseline", "cosine": "candidate"}


def main() -> None:
    arms = json.loads((RESULTS / "mnist.json").read_bytes())["arms"]
    peers = {schedule: arms[schedule]["peer"] for schedule in ROLES}
    with tempfile.TemporaryDirectory() as scratch:
        create_study(study := Path(scratch))
        # First, since a child's peak memory counts all that this process has held.
        seconds = command_time(study, "dvc", "repro")
        summary = (study / "metrics/summary.json").read_bytes()
        dataset = Dataset.load(study / layout.DATASET)
    _, peer_seconds = timed(lambda: train_judge("pooled", dataset, 0, choose_hardware()))
    for peer in peers.values():
        peer_seconds += peer["training_seconds"] + peer["sampling_seconds"] * 256 / 1024
    ours = json.loads(summary)["frechet"]
    results = {
        "seconds": seconds,
        "peer_seconds": peer_seconds,
        "largest_stage_mb": resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024,
        "equals_committed_summary": summary == Path("metrics/summary.json").read_bytes(),
        "times_lower": {name: peers[name]["conv"] / ours[role] for name, role in ROLES.items()},
    }
    write_json(RESULTS / "whole_study.json", results)
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
