"""A judge earns its vote by seeing damage that was done to real images on purpose."""

from collections.abc import Callable
from itertools import pairwise
from statistics import fmean
from typing import Any

import torch
from torch import Tensor

from diffusion.core.randomness import seeded
from diffusion.metrics.damage import blurred, noised, shuffled
from diffusion.metrics.distances import Moments
from diffusion.metrics.judges import Judge
from diffusion.metrics.modes import clusters, labels_show, thumbnails
from diffusion.sources import Images, Labels

DAMAGES: dict[str, tuple[Callable[[Images, float], Images], tuple[float, ...]]] = {
    "noise": (noised, (16, 32, 64)),
    "blur": (blurred, (1, 1.5, 2)),
    "shuffled patches": (shuffled, (0.25, 0.5, 1)),
}
DROPPED_SHARES = (0.25, 0.5)
# In floors: what the mildest and the harshest degree of every damage must exceed.
MILDEST, HARSHEST = 0.5, 3
# The floor is always that of two sets of this size, so that the bar is the same for any dataset.
FLOOR_IMAGES = 4096
_DAMAGED_IMAGES, _MODES = 1024, 10


def examine(judge: Judge, images: Images, labels: Labels, features: Tensor) -> dict[str, Any]:
    """From real images that the judge has not learnt from, in random order, and their features.

    Damaged images are measured against their own originals. The luck of the draw then cancels,
    and a few hundred images tell as much about the judge as thousands.
    """
    with seeded("examination"):
        bias = sampling_bias(features)
        originals, distances = Moments.of(features[:_DAMAGED_IMAGES]), {}
        for name, (damage, degrees) in DAMAGES.items():
            harmed = (judge.features(damage(images[:_DAMAGED_IMAGES], d)) for d in degrees)
            distances[name] = degrees, [Moments.of(each).distance(originals) for each in harmed]
        points = thumbnails(images)
        modes = torch.tensor(labels) if labels_show(points, labels) else clusters(points, _MODES)
        distances["dropped modes"] = DROPPED_SHARES, _without_modes(features, modes, bias)
    floor = 2 * bias / FLOOR_IMAGES
    faults = [fault for name, (_, d) in distances.items() if (fault := _fault(name, d, floor))]
    return {
        "votes": not faults,
        "reason": "; ".join(faults) or None,
        "examination": {
            "floor": floor,
            "damages": {
                name: {"degrees": list(degrees), "distances": found}
                for name, (degrees, found) in distances.items()
            },
        },
    }


def sampling_bias(features: Tensor) -> float:
    """The c for which two sets of N and M such images lie about c·(1/N + 1/M) apart."""
    halves = (features[torch.randperm(len(features))].chunk(2) for _ in range(6))
    return fmean(Moments.of(a).distance(Moments.of(b)) for a, b in halves) * len(features) / 4


def _without_modes(features: Tensor, modes: Tensor, bias: float) -> list[float]:
    """Whole modes go first. What dropping as many images at random would score is taken off."""
    order = torch.randperm(int(modes.max()) + 1)[modes].argsort(stable=True)
    whole, counts = Moments.of(features), [round(len(order) * (1 - s)) for s in DROPPED_SHARES]
    return [
        max(
            Moments.of(features[order[:kept]]).distance(whole) - bias * (1 / kept - 1 / len(order)),
            0,
        )
        for kept in counts
    ]


def _fault(damage: str, distances: list[float], floor: float) -> str | None:
    if distances[0] <= MILDEST * floor or distances[-1] <= HARSHEST * floor:
        return f"does not tell {damage} clearly from the floor"
    if any(milder >= harsher for milder, harsher in pairwise(distances)):
        return f"ranks degrees of {damage} out of order"
    return None
