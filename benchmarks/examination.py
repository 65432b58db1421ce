"""The judges' examination on several datasets, with their labels and without."""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.timing import describe
from diffusion.core.errors import one_line_errors
from diffusion.core.files import write_json
from diffusion.core.hardware import choose_hardware, dedicate_process
from diffusion.metrics import prepare_judge
from diffusion.settings import DataSettings, FeatureSettings, validated
from diffusion.sources import Dataset, load_dataset


def without_labels(dataset: Dataset) -> Dataset:
    return replace(
        dataset,
        train_labels=np.zeros_like(dataset.train_labels),
        held_out_labels=np.zeros_like(dataset.held_out_labels),
        classes=np.array(["all"]),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="+", metavar="NAME=PATH")
    parser.add_argument("--judges", nargs="+", default=["conv", "random", "dense"])
    parser.add_argument("--out", type=Path, default=Path("benchmarks/results/examination.json"))
    arguments = parser.parse_args()
    dedicate_process()
    hardware, rows = choose_hardware(), []
    features = validated(FeatureSettings, {"judges": arguments.judges})
    for name, _, path in (given.partition("=") for given in arguments.datasets):
        labelled = load_dataset(DataSettings(name="folder", path=path), Path())
        for labels, dataset in ((True, labelled), (False, without_labels(labelled))):
            for entry in features.judges:
                start = time.process_time()
                outcome = prepare_judge(entry, dataset, features.steps, hardware).outcome or {}
                seconds = round(time.process_time() - start, 1)
                row = {"data": name, "labels": labels, "judge": entry.label, "cpu_seconds": seconds}
                print(*row.values(), outcome["reason"] or "votes")
                rows.append(row | outcome)
    write_json(arguments.out, {"hardware": describe(hardware), "judges": rows})


if __name__ == "__main__":
    with one_line_errors():
        main()
