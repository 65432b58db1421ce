"""The seconds to an interval of ±10% on linear against cosine, on MNIST.

Each contender runs six seeds. The seeds that it needs are estimated from their spread, and the
seconds from their cost.
"""

import json
import math
import tempfile
from argparse import ArgumentParser
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from benchmarks.peer import Peer
from benchmarks.ratios import seconds_to_verdict
from benchmarks.studies import RELEASE, clone, new_study, set_params, stage_seconds
from benchmarks.timing import RESULTS, describe, timed
from diffusion.core.files import write_json
from diffusion.core.hardware import choose_hardware, dedicate_process
from diffusion.metrics import prepare_judge
from diffusion.settings import DataSettings, JudgeSettings
from diffusion.sources import load_dataset

SEEDS = 6
QUICK = {"train": {"steps": 300}, "sample": {"n": 2048, "steps": 16}}
"""The quick recipe of docs/performance.md, as changes to the shipped params.yaml."""
_STAGES_FOR_EACH_SEED = ("run@", "train@", "sample@", "frechet@")

Measured = dict[str, Any]


def _measure(study: Path, judges: list[str], seeds: int) -> Measured:
    """`judges` are those on which the study's verdict rests."""
    stages = stage_seconds(study)
    seeded = sum(s for stage, s in stages.items() if stage.startswith(_STAGES_FOR_EACH_SEED))
    scores = pd.read_csv(study / "plots/scores.csv")
    scores = scores[scores["judge"].isin(judges)].assign(log=np.log(scores["frechet"]))
    logs = scores.pivot_table("log", "seed", "arm")
    return {
        "fixed_seconds": sum(stages.values()) - seeded,
        "seconds_per_seed": seeded / seeds,
        "log_ratios": (logs["candidate"] - logs["baseline"]).tolist(),
        "distances": scores.drop(columns="log").to_dict("records"),
    }


def release(scratch: Path, seeds: int) -> Measured:
    set_params(study := clone(RELEASE, scratch / "release"), {"seeds": list(range(seeds))})
    return _measure(study, ["conv"], seeds)


def ours(changes: dict[str, Any], scratch: Path, seeds: int) -> Measured:
    study = new_study(scratch / "study", {"seeds": list(range(seeds))})
    params = yaml.safe_load((study / "params.yaml").read_bytes())
    set_params(study, {section: params[section] | keys for section, keys in changes.items()})
    return _measure(study, params["features"]["judges"], seeds)


def peer(scratch: Path, seeds: int) -> Measured:
    """Scored as the release scores: by `conv`, on 1,024 samples from the full loop."""
    dedicate_process()
    dataset, hardware = load_dataset(DataSettings(), scratch), choose_hardware()
    judge, fixed = timed(lambda: prepare_judge(JudgeSettings(name="conv"), dataset, 900, hardware))
    training, sampling = Peer("linear", dataset.train_images, hardware).fastest_setups()

    def distance(schedule: str, seed: int) -> float:
        rival = Peer(schedule, dataset.train_images, hardware, seed)
        rival.train(training)
        return judge.distance(judge.judge.features(rival.sample(sampling, 1024)))

    pairs, seconds = timed(
        lambda: [(distance("linear", seed), distance("cosine", seed)) for seed in range(seeds)]
    )
    return {
        "fixed_seconds": fixed,
        "seconds_per_seed": seconds / seeds,
        "log_ratios": [math.log(cosine / linear) for linear, cosine in pairs],
        "distances": pairs,
    }


def main() -> None:
    contenders: dict[str, Callable[[Path, int], Measured]] = {
        "release": release,
        "shipped": partial(ours, {}),
        "quick": partial(ours, QUICK),
        "peer": peer,
    }
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", choices=contenders, help="by default, all")
    parser.add_argument("--keep", type=Path, help="a new folder, to keep the studies in")
    summary = "time so many seeds, and keep the spread that was measured before"
    parser.add_argument("--retime", type=int, metavar="SEEDS", help=summary)
    options = parser.parse_args()
    for name in options.names or contenders:
        file = RESULTS / f"verdict/{name}.json"
        with tempfile.TemporaryDirectory() as scratch:
            (folder := Path(options.keep or scratch, name)).mkdir(parents=True)
            measured = contenders[name](folder, options.retime or SEEDS)
        if options.retime:
            earlier = json.loads(file.read_bytes())
            measured |= {key: earlier[key] for key in ("log_ratios", "distances")}
        write_json(file, {"machine": describe(choose_hardware()), **measured})
        print(name, json.dumps(measured["log_ratios"]), f"{seconds_to_verdict(measured):.0f} s")


if __name__ == "__main__":
    main()
