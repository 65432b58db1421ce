"""A plain `dvc repro` from nothing: the main study against the release's, and the cost of seeds."""

import json
import subprocess
import tempfile
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from benchmarks.studies import new_study, set_params, stage_seconds
from benchmarks.timing import RESULTS, describe
from diffusion.core.files import write_json
from diffusion.core.hardware import choose_hardware
from diffusion.settings import DataSettings
from diffusion.sources import load_dataset

RELEASE = "b82cbf0"
TINY = {
    "T": 30,
    "network": {"widths": [8, 8], "dense": 8},
    "train": {"steps": 8, "batch_size": 8},
    "features": {"steps": 30},
    "sample": {"n": 16},
}


def against_release(scratch: Path) -> dict[str, Any]:
    """The release runs once, with four seeds. Its time for three leaves out the fourth's stages."""
    release = scratch / "release"
    subprocess.run(["git", "clone", "--quiet", "--no-checkout", ".", release], check=True)
    subprocess.run(["git", "checkout", "--quiet", RELEASE], cwd=release, check=True)
    set_params(release, {"seeds": [0, 1, 2, 3]})
    same = yaml.safe_load((release / "params.yaml").read_bytes())
    stages = {
        "main": stage_seconds(new_study(scratch / "main", {})),
        "release_4_seeds": stage_seconds(release),
        "same_params": stage_seconds(new_study(scratch / "same", same)),
    }
    stages["release"] = {k: s for k, s in stages["release_4_seeds"].items() if not k.endswith("-3")}
    summaries = (folder / "metrics/summary.json" for folder in (scratch / "main", Path()))
    return {
        "seconds": {name: sum(each.values()) for name, each in stages.items()},
        "stages": stages,
        "equals_committed_summary": len({file.read_bytes() for file in summaries}) == 1,
    }


def seeds(scratch: Path) -> dict[str, Any]:
    """Runs so small that nearly all the time goes to DVC, imports and figures."""
    mnist, images = load_dataset(DataSettings(), scratch), scratch / "digits.npz"
    np.savez(images, images=mnist.train_images[:2000, ::2, ::2], labels=mnist.train_labels[:2000])
    tiny, seconds = TINY | {"data": {"name": "folder", "path": str(images)}}, {}
    for count in (3, 4, 10, 30, 100):
        study = new_study(scratch / str(count), tiny | {"seeds": list(range(count))})
        seconds[count] = sum(stage_seconds(study).values())
    return {"seconds": seconds}


def main() -> None:
    measures = {measure.__name__: measure for measure in (against_release, seeds)}
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=measures)
    only = parser.parse_args().only
    for name in [only] if only else measures:
        with tempfile.TemporaryDirectory() as scratch:
            results = {"machine": describe(choose_hardware()), **measures[name](Path(scratch))}
        write_json(RESULTS / f"{name}.json", results)
        print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
