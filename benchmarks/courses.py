"""The data, judges and recipes of each race.

The recipes were tuned on validation images of MNIST.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from diffusion.settings import Arm, DataSettings, JudgeSettings, validated
from diffusion.study import layout
from diffusion.study.params import read_params

RESNET = {"model": "timm/resnet18.a1_in1k", "size": 96}
DIGITS_BAND = {"name": "normal", "mean": -0.8, "width": 1.5}
"""What `fitted` finds on MNIST."""


class Course(NamedTuple):
    """`short` takes the steps of training and the number of samples, and `long` only the latter."""

    data: DataSettings
    judges: list[JudgeSettings]
    peer_budget: dict[str, Any]
    peer_runs: tuple[str, ...]
    ladder: tuple[int, ...]
    short: Callable[[int, int], Arm]
    long: Callable[[int], Arm] | None = None


def shipped(**changes: Any) -> Arm:
    """The main study's candidate. A change to a section leaves its other keys as they are."""
    params = Path(__file__).parent.parent / layout.PARAMS
    values = read_params(params).arm("candidate").model_dump(mode="json")
    for key, change in changes.items():
        values[key] = values[key] | change if isinstance(values[key], dict) else change
    return validated(Arm, values)


def _short(schedule: object, widths: object, steps: int, samples: int) -> Arm:
    """For seconds of training, small batches and high rates do better than the defaults."""
    train = {"steps": steps, "batch_size": 48, "batches": "shuffled", "lr": 0.015, "muon_lr": 0.05}
    train |= {"warmup_steps": 5, "cooldown": 0.8, "cooldown_power": 1}
    sample = {"n": samples, "steps": 10}
    return shipped(schedule=schedule, network={"widths": widths}, train=train, sample=sample)


def _long(samples: int) -> Arm:
    """The clock ends it. Clusters are found in the pixels, so it reads no label."""
    band, endless = {"name": "normal", "mean": -1, "width": 2.1}, {"steps": 1_000_000}
    return shipped(schedule=band, condition="clusters", train=endless, sample={"n": samples})


COURSES = {
    "mnist": Course(
        DataSettings(),
        [JudgeSettings(name="conv"), JudgeSettings(name="random")],
        {},
        ("peer", "peer_solver"),
        (60, 80, 100, 120, 140, 170, 200, 240, 300),
        partial(_short, DIGITS_BAND, [16, 32]),
        _long,
    ),
    "cifar": Course(
        DataSettings(name="folder", path=str(layout.SCRATCH / "cifar10")),
        [JudgeSettings(name="pretrained", label="resnet", **RESNET), JudgeSettings(name="conv")],
        {"seconds": 600},
        ("peer_solver",),
        (10, 20, 40, 70, 100, 150, 200, 300, 400),
        partial(_short, "cosine", "auto"),
    ),
}
