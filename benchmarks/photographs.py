"""The shipped recipe on CIFAR-10, beside that of release 0.1.0, as a ResNet-18 sees them."""

import json
from argparse import ArgumentParser
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import joblib
import torch

from benchmarks.courses import RESNET
from benchmarks.timing import RESULTS, describe, timed_rounds
from diffusion.core.files import write_json
from diffusion.core.hardware import choose_hardware, dedicate_process
from diffusion.metrics import frechet_distance
from diffusion.metrics.judges import Judge
from diffusion.models import ImageModel, build_model
from diffusion.sampling import generate
from diffusion.settings import Arm, DataSettings, SampleSettings, validated
from diffusion.sources import Images, load_dataset
from diffusion.sources.mosaic import square_mosaic
from diffusion.sources.pictures import write_png
from diffusion.study import layout
from diffusion.study.params import read_params
from diffusion.training import Trainer

SEEDS, REFERENCE = (0, 1, 2), 4000
RELEASE = {"linear_denoiser": False, "train": {"weighting": {"name": "sigmoid", "bias": 0}}}
SAMPLERS = {
    "solver": SampleSettings(sampler="dpmpp_2m_sde", steps=30),
    "full loop": SampleSettings(),
}


def start(arm: Arm, images: Images, seed: int) -> tuple[ImageModel, Trainer]:
    dedicate_process()
    torch.set_num_threads(1)
    model = build_model(arm.model, images.shape[1], images.shape[3], seed)
    data = [torch.tensor(images)]
    return model, Trainer(model.network, model.objective(arm.train), data, arm.train, seed)


def samples(arm: Arm, images: Images, seed: int) -> dict[str, Images]:
    """The full loop is dear, and is run for the first seed alone."""
    model, trainer = start(arm, images, seed)
    trainer.fit()
    names = list(SAMPLERS)[: None if seed == SEEDS[0] else 1]
    return {name: generate(model, SAMPLERS[name], seed).images for name in names}


def step_seconds(arms: dict[str, Arm], images: Images) -> dict[str, float]:
    def steps(trainer: Trainer, count: int = 20) -> None:
        for _ in range(count):
            trainer.step()

    jobs: dict[str, Callable[[], object]] = {
        name: partial(steps, start(arm, images, 0)[1]) for name, arm in arms.items()
    }
    rounds = timed_rounds(jobs)
    return {name: median(each[name] for each in rounds) / 20 for name in arms}


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", help="a folder with CIFAR-10's Parquet files")
    dataset = load_dataset(DataSettings(name="folder", path=parser.parse_args().data), Path())
    arms = {
        "release": validated(Arm, RELEASE),
        "shipped": read_params(layout.PARAMS).arm("candidate"),
    }
    runs = [(name, seed) for seed in SEEDS for name in arms]
    work = (joblib.delayed(samples)(arms[name], dataset.train_images, seed) for name, seed in runs)
    drawn = joblib.Parallel(-1)(work)
    judge = Judge("pretrained", 32, 3, [], options=RESNET)
    real = judge.features(dataset.held_out_images[:REFERENCE])
    distances: dict[str, Any] = {name: {sampler: [] for sampler in SAMPLERS} for name in arms}
    for (name, seed), sets in zip(runs, drawn, strict=True):
        for sampler, images in sets.items():
            distances[name][sampler].append(frechet_distance(judge.features(images), real))
            picture = layout.SCRATCH / f"photographs/{name}-{sampler}-{seed}.png"
            write_png(picture, square_mosaic(images[:64]))
    results = {
        "machine": describe(choose_hardware()),
        "distances": distances,
        "floor": frechet_distance(judge.features(dataset.train_images[:1024]), real),
        "step_seconds": step_seconds(arms, dataset.train_images),
    }
    write_json(RESULTS / "photographs.json", results)
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
