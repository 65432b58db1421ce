"""A plain `dvc repro` from nothing: the main study against the release's, and the cost of seeds."""

import json
import shutil
import sys
import tempfile
from argparse import ArgumentParser
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import yaml

from benchmarks.studies import RELEASE, clone, new_study, set_params, stage_seconds
from benchmarks.timing import RESULTS, command_time, describe
from diffusion.core.files import write_json
from diffusion.core.hardware import choose_hardware
from diffusion.metrics import load_judge
from diffusion.settings import DataSettings
from diffusion.sources import Dataset, Samples, load_dataset
from diffusion.study import layout

TINY = {
    "T": 30,
    "network": {"widths": [8, 8], "dense": 8},
    "train": {"steps": 8, "batch_size": 8},
    "features": {"steps": 30},
    "sample": {"n": 16},
}
RELEASE_N = 1024


def against_release(scratch: Path) -> dict[str, Any]:
    """The release runs once, with four seeds. Its time for three leaves out the fourth's stages."""
    release, main = clone(RELEASE, scratch / "release"), clone("HEAD", scratch / "main")
    set_params(release, {"seeds": [0, 1, 2, 3]})
    same = new_study(scratch / "same", yaml.safe_load((release / "params.yaml").read_bytes()))
    folders = {"main": main, "release_4_seeds": release, "same_params": same}
    stages = {name: stage_seconds(folder) for name, folder in folders.items()}
    stages["release"] = {k: s for k, s in stages["release_4_seeds"].items() if not k.endswith("-3")}
    return {
        "seconds": {name: sum(each.values()) for name, each in stages.items()},
        "overhead_seconds": overhead(same),
        "distances": {folder.name: distances(folder, main) for folder in (release, main)},
        "stages": stages,
    }


def overhead(study: Path) -> float:
    """At most what DVC and imports take: all the stages again, with every run found in the store.

    No worker starts then, so their imports are added: once for the judges, and once for each arm.
    """
    (study / "dvc.lock").unlink()
    shutil.rmtree(study / ".dvc/cache")
    imports = command_time(study, sys.executable, "-c", "import stages.run")
    return sum(stage_seconds(study).values()) + 3 * imports


def distances(study: Path, judged_by: Path) -> dict[str, float]:
    """Each arm's mean distance, by one `conv` judge and at the release's number of samples."""
    judge = load_judge(judged_by / layout.JUDGES, "conv", Dataset.load(judged_by / layout.DATASET))
    return {
        arm: fmean(
            judge.distance(part)
            for file in study.glob(f"data/samples/{arm}-*.npz")
            for part in judge.judge.features(Samples.load(file).images).split(RELEASE_N)
        )
        for arm in ("baseline", "candidate")
    }


def seeds(scratch: Path) -> dict[str, Any]:
    """Runs so small that nearly all the time goes to DVC, imports and figures."""
    mnist, images = load_dataset(DataSettings(), scratch), scratch / "digits.npz"
    np.savez(images, images=mnist.train_images[:2000, ::2, ::2], labels=mnist.train_labels[:2000])
    tiny, seconds = TINY | {"data": {"name": "folder", "path": str(images)}}, {}
    for count in (3, 10, 30, 100):
        study = new_study(scratch / str(count), tiny | {"seeds": list(range(count))})
        seconds[count] = sum(stage_seconds(study).values())
    return {"seconds": seconds}


def main() -> None:
    measures = {measure.__name__: measure for measure in (against_release, seeds)}
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=measures)
    parser.add_argument("--keep", type=Path, help="a new folder, to keep the studies in")
    options = parser.parse_args()
    for name in [options.only] if options.only else measures:
        with tempfile.TemporaryDirectory() as scratch:
            (folder := Path(options.keep or scratch, name)).mkdir(parents=True)
            results = {"machine": describe(choose_hardware()), **measures[name](folder)}
        write_json(RESULTS / f"{name}.json", results)
        print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
