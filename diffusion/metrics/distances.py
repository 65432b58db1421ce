"""Distances between two sets of feature vectors."""

import math
from statistics import fmean
from typing import Any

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


def frechet_distance(a: Features, b: Features) -> float:
    """‖μa − μb‖² + tr(A + B − 2·(A^½·B·A^½)^½) for the covariances A and B of (N, D) matrices.

    It is biased upwards by about a constant over N, so compare it only at equal N.
    """
    x, y = as_feature_pair(a, b)
    root_x, root_y = _covariance_root(x), _covariance_root(y)
    # The singular values of A^½·B^½ are the eigenvalues of that last root, with no squaring.
    overlap = torch.linalg.svdvals(root_x @ root_y).sum()
    spread = root_x.square().sum() + root_y.square().sum() - 2 * overlap
    return max(float((x.mean(0) - y.mean(0)).square().sum() + spread), 0.0)


def _covariance_root(x: Tensor) -> Tensor:
    values, vectors = torch.linalg.eigh(torch.atleast_2d(x.T.cov()))
    root: Tensor = vectors * values.clamp(min=0).sqrt() @ vectors.T
    return root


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
