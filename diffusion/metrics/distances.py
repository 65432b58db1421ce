"""Distances between two sets of feature vectors."""

import math
from statistics import fmean
from typing import Any, NamedTuple, Self

import torch
from numpy import ascontiguousarray
from numpy.typing import NDArray
from torch import Tensor

from diffusion.core.errors import StudyError

Features = Tensor | NDArray[Any]
_KERNEL_BLOCK = 1024


def as_feature_pair(a: Features, b: Features) -> tuple[Tensor, Tensor]:
    x, y = (
        (part if isinstance(part, Tensor) else torch.tensor(ascontiguousarray(part)))
        .detach()
        .cpu()
        .double()
        for part in (a, b)
    )
    if x.ndim != 2 or y.ndim != 2 or x.shape[1] != y.shape[1]:
        raise StudyError(f"features must be (N, D) and (M, D), not {(*x.shape,)} and {(*y.shape,)}")
    if min(len(x), len(y)) < 2:
        raise StudyError("a distance needs at least 2 samples on each side")
    if not (x.isfinite().all() and y.isfinite().all()):
        raise StudyError("the features hold values that are not finite")
    return x, y


class Moments(NamedTuple):
    """A mean, and a matrix R of at most D rows for which RᵀR is the covariance."""

    mean: Tensor
    root: Tensor

    @classmethod
    def of(cls, features: Tensor, weights: Tensor | None = None) -> Self:
        x = features.double()
        shares = x.new_ones(len(x)) if weights is None else weights.double()
        shares = shares / shares.sum()
        mean = shares @ x
        root = (x - mean) * (shares / (1 - shares @ shares)).sqrt()[:, None]
        if len(x) > x.shape[1]:
            values, vectors = torch.linalg.eigh(root.T @ root)
            root = (vectors * values.clamp(min=0).sqrt()).T
        return cls(mean, root)

    def distance(self, other: "Moments") -> float:
        # The singular values of this product are the eigenvalues of (A^½·B·A^½)^½, unsquared.
        overlap = torch.linalg.svdvals(self.root @ other.root.T).sum()
        spread = self.root.square().sum() + other.root.square().sum() - 2 * overlap
        return max(float((self.mean - other.mean).square().sum() + spread), 0.0)


def frechet_distance(a: Features, b: Features) -> float:
    """‖μa − μb‖² + tr(A + B − 2·(A^½·B·A^½)^½) for the covariances A and B of (N, D) matrices.

    It is biased upwards by about a constant over N, so compare it only at equal N.
    """
    x, y = as_feature_pair(a, b)
    return Moments.of(x).distance(Moments.of(y))


def kernel_distance(a: Features, b: Features) -> float:
    """KID (Bińkowski et al. 2018): the unbiased squared MMD under the kernel (x·y / D + 1)³.

    It is averaged over pairs of blocks, so that its time is linear in the number of samples.
    """
    pair = as_feature_pair(a, b)
    xs, ys = (part.tensor_split(math.ceil(len(part) / _KERNEL_BLOCK)) for part in pair)

    def kernel(x: Tensor, y: Tensor) -> Tensor:
        return (x @ y.T).div_(x.shape[1]).add_(1).pow_(3)

    def within(x: Tensor) -> float:
        return float(kernel(x, x).fill_diagonal_(0).sum()) / (len(x) * (len(x) - 1))

    own_x, own_y = list(map(within, xs)), list(map(within, ys))
    pairs = [(i % len(xs), i % len(ys)) for i in range(max(len(xs), len(ys)))]
    return fmean(own_x[i] + own_y[j] - 2 * float(kernel(xs[i], ys[j]).mean()) for i, j in pairs)
