"""Which examples are alike, found without labels."""

import math

import torch
from torch import Tensor

_COMPONENTS, _ROWS_FOR_COMPONENTS, _MOST_SPLITS = 32, 1024, 9


def principal_components(data: Tensor) -> Tensor:
    """Each row's place along the directions in which the rows differ most."""
    some = data[:: math.ceil(len(data) / _ROWS_FOR_COMPONENTS)].cpu().double()
    some = some.reshape(len(some), -1) - some.mean(0).flatten()
    variances, mixes = torch.linalg.eigh(some @ some.T)
    lengths = variances[-_COMPONENTS:].clamp(min=1e-6).sqrt()
    components = (some.T @ mixes[:, -_COMPONENTS:] / lengths).float()
    chunks = (chunk.cpu().reshape(len(chunk), -1).float() for chunk in data.split(1024))
    return torch.cat([chunk @ components for chunk in chunks]).double()


def similar_together(data: Tensor) -> Tensor:
    """An order of the rows, from halving them again and again along their widest direction."""
    points = principal_components(data)

    def ordered(rows: Tensor, splits: int) -> Tensor:
        if splits == 0 or len(rows) < 16:
            return rows
        centred = points[rows] - points[rows].mean(0)
        along = centred @ torch.linalg.eigh(centred.T @ centred)[1][:, -1]
        # An eigenvector's sign differs between machines, so the first row settles it.
        halves = rows[(along if along[0] < 0 else -along).argsort(stable=True)].tensor_split(2)
        return torch.cat([ordered(half, splits - 1) for half in halves])

    return ordered(torch.arange(len(data)), _MOST_SPLITS)


def clusters(points: Tensor, count: int) -> Tensor:
    """k-means, started with torch's global generator."""
    centres = points[torch.randperm(len(points))[:count]]
    for _ in range(20):
        labels = torch.cat([torch.cdist(part, centres).argmin(1) for part in points.split(4096)])
        # Counting the old centre as a member keeps an empty cluster where it was.
        members = labels.bincount(minlength=len(centres)) + 1
        centres = centres.index_add(0, labels, points) / members[:, None]
    return labels
