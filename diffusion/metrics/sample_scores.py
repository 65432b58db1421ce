"""Samples against held-out images, as one judge sees them."""

from statistics import fmean
from typing import Any

import torch
from torch import Tensor

from diffusion.core.randomness import seeded_generator
from diffusion.metrics.distances import frechet_distance, kernel_distance
from diffusion.metrics.judges import Judge
from diffusion.metrics.neighbours import precision_recall
from diffusion.sources import Dataset, Images
from diffusion.sources.pixels import quantised

_FLOOR_DRAWS = 10
_MOST_FLOOR_IMAGES = 10_240


def score_samples(
    judge: Judge, dataset: Dataset, images: Images, levels: int | None = None
) -> dict[str, Any]:
    """Every measure of the samples, and the floor: the distance of as many real training images.

    With `levels`, real images are first quantised, as a token model's samples are.
    """
    scored, held_out = scored_images(judge, dataset, images)
    count, generated = len(scored), judge.features(scored)
    real = judge.features(quantised(held_out, levels))
    order = torch.randperm(len(dataset.train_images), generator=seeded_generator("floor"))
    draws = max(1, min(_FLOOR_DRAWS, min(len(order), _MOST_FLOOR_IMAGES) // count))
    training = judge.features(quantised(dataset.train_images[order[: draws * count]], levels))
    precision, recall = precision_recall(generated, real)
    shares, real_shares = _class_shares(judge, generated), _class_shares(judge, real)
    return {
        "n": count,
        "frechet": frechet_distance(generated, real),
        "floor": fmean(frechet_distance(draw, real) for draw in training.split(count)),
        "kid": kernel_distance(generated, real),
        "precision": precision,
        "recall": recall,
        "class_imbalance": float((shares - real_shares).abs().sum() / 2),
        "classes": judge.classes,
        "class_shares": shares.tolist(),
        "real_class_shares": real_shares.tolist(),
    }


def scored_images(judge: Judge, dataset: Dataset, images: Images) -> tuple[Images, Images]:
    """The samples that the judge scores, and the real images that it scores them against."""
    # The distance is biased by N, so no more are scored than the floor can match.
    images, held_out = images[: len(dataset.train_images)], dataset.held_out_images
    return (images[:256], held_out[:2048]) if judge.kind == "published" else (images, held_out)


def _class_shares(judge: Judge, features: Tensor) -> Tensor:
    return judge.classify(features).bincount(minlength=len(judge.classes)).double() / len(features)
