"""Whether a set's labels are groups of like images."""

import math

import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d

from diffusion.sources import Images, Labels
from diffusion.sources.pixels import to_unit_range


def beats_chance(guesses: Tensor, labels: Tensor) -> bool:
    """Whether the guesses beat the same guesses shuffled, beyond doubt and by enough to matter."""
    count = int(max(guesses.max(), labels.max())) + 1
    guessed, true = (part.bincount(minlength=count) / len(part) for part in (guesses, labels))
    chance, accuracy = float(guessed @ true), float((guesses == labels).double().mean())
    error = math.sqrt(max(chance * (1 - chance), 0) / len(labels))
    return accuracy - chance > max(3 * error, 0.05 * (1 - chance), 1e-6)


def labels_show(points: Tensor, labels: Labels) -> bool:
    """Whether the classes' means over half the points classify the other half."""
    (taught, asked), (known, wanted) = points.chunk(2), torch.tensor(labels).chunk(2)
    present, rows, counts = known.unique(return_inverse=True, return_counts=True)
    means = torch.zeros(len(present), taught.shape[1]).index_add_(0, rows, taught) / counts[:, None]
    return beats_chance(present[torch.cdist(asked, means).argmin(1)], wanted)


def thumbnails(images: Images) -> Tensor:
    batches = torch.as_tensor(images).split(1024)
    return torch.cat([adaptive_avg_pool2d(to_unit_range(b), 8).flatten(1) for b in batches])
