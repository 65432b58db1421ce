"""A judge earns its vote by seeing damage that was done to real images on purpose."""

from collections.abc import Callable
from itertools import pairwise
from statistics import fmean, stdev
from typing import Any

import torch
from torch import Tensor

from diffusion.core.randomness import seeded
from diffusion.metrics.damage import blurred, noised, shuffled
from diffusion.metrics.distances import Moments
from diffusion.metrics.judges import Judge
from diffusion.metrics.modes import labels_show, thumbnails
from diffusion.sources import Images, Labels
from diffusion.training.likeness import clusters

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
_DAMAGED_IMAGES, _MODES, _DRAWS = 1024, 10, 6
_Result = dict[str, list[float]]


def examine(judge: Judge, images: Images, labels: Labels, features: Tensor) -> dict[str, Any]:
    """Examine the judge on shuffled real images that it has not learnt from, and their features.

    Damaged images are measured against their own originals. The luck of the draw then cancels,
    and a few hundred images tell as much about the judge as thousands.
    """
    with seeded("examination"):
        biases = sampling_biases(features)
        floor, spread = (2 * measure(biases) / FLOOR_IMAGES for measure in (fmean, stdev))
        originals, damages = Moments.of(features[:_DAMAGED_IMAGES]), {}
        for name, (damage, degrees) in DAMAGES.items():
            harmed = (judge.features(damage(images[:_DAMAGED_IMAGES], d)) for d in degrees)
            distances = [Moments.of(each).distance(originals) for each in harmed]
            damages[name] = _result(degrees, distances, floor)
        distances = _without_modes(features, _modes(images, labels), fmean(biases))
    # What is left is still real, so this damage is small beside the floor of many features.
    # That floor is also steady, and less is needed to stand clear of it.
    margin = min(max(4 * spread, floor / 5), floor)
    damages["dropped modes"] = _result(DROPPED_SHARES, distances, margin)
    faults = [fault for name, result in damages.items() if (fault := _fault(name, result))]
    return {
        "votes": not faults,
        "reason": "; ".join(faults) or None,
        "examination": {"floor": floor, "damages": damages},
    }


def sampling_biases(features: Tensor) -> list[float]:
    """Estimates of c, where real sets of N and M images lie about c·(1/N + 1/M) apart."""
    halves = (features[torch.randperm(len(features))].chunk(2) for _ in range(_DRAWS))
    return [Moments.of(a).distance(Moments.of(b)) * len(features) / 4 for a, b in halves]


def _modes(images: Images, labels: Labels) -> Tensor:
    """The classes, if they are few, well filled and visible; otherwise clusters of thumbnails.

    Half of a hundred classes look much like the other half, so dropping them is little damage.
    """
    points, count = thumbnails(images), len(set(labels.tolist()))
    if count <= min(_MODES, len(images) // 100) and labels_show(points, labels):
        return torch.tensor(labels)
    return clusters(points, _MODES)


def _without_modes(features: Tensor, modes: Tensor, bias: float) -> list[float]:
    """The distance after dropping whole modes, less that after dropping as many at random."""
    whole, total, distances = Moments.of(features), len(features), []
    ranks = [torch.randperm(int(modes.max()) + 1) for _ in range(_DRAWS)]
    for kept in (round(total * (1 - share)) for share in DROPPED_SHARES):
        parts = (features[rank[modes].argsort(stable=True)[:kept]] for rank in ranks)
        found = fmean(Moments.of(part).distance(whole) for part in parts)
        distances.append(max(found - bias * (1 / kept - 1 / total), 0.0))
    return distances


def _result(degrees: tuple[float, ...], distances: list[float], margin: float) -> _Result:
    needed = [MILDEST * margin] * (len(degrees) - 1) + [HARSHEST * margin]
    return {"degrees": list(degrees), "distances": distances, "needed": needed}


def _fault(damage: str, result: _Result) -> str | None:
    pairs = zip(result["distances"], result["needed"], strict=True)
    if any(distance <= needed for distance, needed in pairs):
        return f"does not tell {damage} clearly from the floor"
    if any(milder >= harsher for milder, harsher in pairwise(result["distances"])):
        return f"ranks degrees of {damage} out of order"
    return None
