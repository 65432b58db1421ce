"""Which samples are copies of training images. No judge takes part.

A new image lies about as far from its nearest training image as from the next nearest, and so
does a blend. A copy lies much nearer to its original. Thumbnails of unit contrast are compared,
so a little noise, blur or fading hides nothing.
"""

import hashlib
import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import interpolate, normalize

from diffusion.core.errors import StudyError
from diffusion.core.randomness import seeded_generator
from diffusion.sources import Dataset, Images
from diffusion.sources.pixels import images_per_batch, quantised

# A copy's distance to the nearest training image is under this share of that to the next.
COPY_RATIO = 0.7
MOST_CHECKED = 2048
_BLOCK = 1024
_STOCK_SHARE, _STOCK_REPEATS = 0.02, 10


class NearestPairs(NamedTuple):
    """Samples beside their nearest training images, the most like a copy first."""

    samples: Images
    training_images: Images


def calibrate_copying(dataset: Dataset, levels: int | None = None, mirrored: bool = False) -> float:
    """The share of held-out images that pass for copies. It serves every run on this dataset."""
    fresh = quantised(_checked(dataset.held_out_images), levels)
    return _flagged(fresh, dataset, levels, mirrored)


def copied_share(
    images: Images,
    dataset: Dataset,
    calibration: float | None = None,
    levels: int | None = None,
    mirrored: bool = False,
) -> float:
    """About 0 for fresh real images, and 1 for copies of training images, or `mirrored` ones."""
    chance = calibrate_copying(dataset, levels, mirrored) if calibration is None else calibration
    flagged = _flagged(_checked(images), dataset, levels, mirrored)
    return (flagged - chance) / (1 - chance) if flagged > chance else 0.0


def nearest_pairs(
    images: Images, dataset: Dataset, count: int = 16, levels: int | None = None
) -> NearestPairs:
    images = _checked(images)
    ratios, nearest = _matches(images, dataset, levels)
    first = ratios.argsort(stable=True)[:count]
    originals = quantised(dataset.train_images[nearest[first].numpy()], levels)
    return NearestPairs(images[first.numpy()], originals)


def _checked(images: Images) -> Images:
    order = torch.randperm(len(images), generator=seeded_generator("copying"))
    return images.take(order[:MOST_CHECKED].sort().values.numpy(), axis=0)


def _flagged(images: Images, dataset: Dataset, levels: int | None, mirrored: bool) -> float:
    ratios = _matches(images, dataset, levels)[0]
    if mirrored:
        ratios = ratios.minimum(_matches(images[:, :, ::-1].copy(), dataset, levels)[0])
    return int((ratios < COPY_RATIO).sum()) / max(int(ratios.isfinite().sum()), 1)


def _matches(images: Images, dataset: Dataset, levels: int | None) -> tuple[Tensor, Tensor]:
    """For each image, the ratio of its two least distances, and the row of the nearest.

    Any model would draw a blank, or a stock image that fills much of the set. Such samples are
    neither copies nor new, and get an infinite ratio.
    """
    training = dataset.train_images
    if images.shape[1:] != training.shape[1:]:
        raise StudyError(f"samples of shape {images.shape[1:]} do not match {training.shape[1:]}")
    rows, repeats = _distinct(training, levels)
    queries = _thumbnails(images)
    best = torch.full((len(images), 2), -torch.inf)
    found = torch.zeros(len(images), 2, dtype=torch.long)
    for start in range(0, len(rows), _BLOCK):
        block = _thumbnails(quantised(training[rows[start : start + _BLOCK].numpy()], levels))
        likeness = queries @ block.T
        # Few images gain from a late block, and a maximum is much cheaper than a ranking.
        gaining = (likeness.amax(1) > best[:, 1]).nonzero()[:, 0]
        values, places = likeness[gaining].topk(min(2, len(block)))
        best[gaining], kept = torch.cat([best[gaining], values], 1).topk(2)
        found[gaining] = torch.cat([found[gaining], start + places], 1).gather(1, kept)
    # Products are too coarse for the smallest distances, so those two are measured again.
    pairs = (_thumbnails(quantised(training[rows[each].numpy()], levels)) for each in found.T)
    distances, order = torch.stack([(each - queries).norm(dim=1) for each in pairs], 1).sort()
    nearest = found.gather(1, order)[:, 0]
    ratios = distances[:, 0] / distances[:, 1].clamp(min=1e-5)
    stock = repeats[nearest] >= max(_STOCK_SHARE * len(training), _STOCK_REPEATS)
    ratios[(stock & (ratios < COPY_RATIO)) | ~queries.any(1)] = torch.inf
    return ratios, rows[nearest]


def _distinct(images: Images, levels: int | None) -> tuple[Tensor, Tensor]:
    """A row for each different image, and how often that image occurs."""
    keys = b"".join(
        hashlib.sha256(quantised(each, levels).tobytes()).digest()[:8] for each in images
    )
    _, rows, repeats = np.unique(np.frombuffer(keys, "<u8"), return_index=True, return_counts=True)
    return torch.tensor(rows), torch.tensor(repeats)


def _thumbnails(images: Images) -> Tensor:
    """Unit vectors of mean zero; all zero for a blank image."""
    _, height, width, channels = images.shape
    scale = min(1, (10 if channels == 1 else 8) / math.sqrt(height * width))
    shape = round(height * scale), round(width * scale)
    batches = torch.as_tensor(images).split(4 * images_per_batch(images.shape, torch.device("cpu")))
    small = torch.cat(
        [
            interpolate(batch.permute(0, 3, 1, 2).float(), shape, mode="bilinear", antialias=True)
            for batch in batches
        ]
    )
    small = (small - small.mean((2, 3), keepdim=True)).flatten(1)
    is_blank = small.square().mean(1, keepdim=True) <= 0.25
    return normalize(small).masked_fill(is_blank, 0)
