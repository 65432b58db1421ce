"""Measures from nearest neighbours, in blocks so that no N × N matrix is built."""

import torch
from torch import Tensor

from diffusion.metrics.distances import Features, as_feature_pair

_NEIGHBOURS = 3
_MOST_POINTS = 5000
_DISTANCES_PER_BLOCK = 2**21


def _blocks(queries: Tensor, points: Tensor) -> tuple[Tensor, ...]:
    return torch.split(queries, max(64, _DISTANCES_PER_BLOCK // len(points)))


def nearest_distances(queries: Tensor, points: Tensor, rank: int = 1) -> Tensor:
    """Each query's distance to its `rank`-th nearest point."""
    nearest = (
        torch.cdist(block, points).topk(rank, largest=False).values[:, -1]
        for block in _blocks(queries, points)
    )
    return torch.cat(list(nearest))


def precision_recall(generated: Features, real: Features) -> tuple[float, float]:
    """The share of each set that lies near the other (Kynkäänniemi et al. 2019, with k = 3).

    Low precision means samples that look wrong; low recall, real images with no likeness among
    the samples. Both depend on the sets' sizes, which are made equal and at most 5,000.
    """
    pair = as_feature_pair(generated, real)
    count = min(*map(len, pair), _MOST_POINTS)
    # Once centred, features lose nothing that matters in float32, which is twice as fast.
    centre = pair[1].mean(0)
    x, y = ((part[torch.arange(count) * len(part) // count] - centre).float() for part in pair)
    return _share_covered(x, y), _share_covered(y, x)


def _share_covered(queries: Tensor, points: Tensor) -> float:
    radii = nearest_distances(points, points, min(_NEIGHBOURS + 1, len(points)))
    gaps = [torch.cdist(block, points).sub_(radii).amin(1) for block in _blocks(queries, points)]
    return float((torch.cat(gaps) <= 0).double().mean())
