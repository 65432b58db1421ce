"""Training a judge, with the data's labels or with invented ones."""

import math
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool2d, cross_entropy, one_hot, pad

from diffusion.core.hardware import Hardware
from diffusion.core.randomness import seeded
from diffusion.metrics.judges import Judge
from diffusion.settings import TrainSettings
from diffusion.sources import Dataset, Images
from diffusion.sources.pixels import to_unit_range
from diffusion.training import Objective, Trainer

_CLUSTERS = 16


def train_judge(
    kind: str, dataset: Dataset, steps: int, hardware: Hardware, progress_file: Path | None = None
) -> Judge:
    """Without labels, the net learns which cluster an image is in, and how it has been turned.

    Clusters make it see what kind of image it has; turns, what is where inside it.
    """
    images, (_, size, _, channels) = dataset.train_images, dataset.train_images.shape
    with seeded("judge"):
        if len(dataset.classes) > 1:
            labels, classes, turns = torch.as_tensor(dataset.train_labels), dataset.classes, 1
            names = [str(name) for name in classes]
        else:
            labels, names, turns = _clusters(images), [f"cluster {i}" for i in range(_CLUSTERS)], 4
        judge = Judge(kind, size, channels, names, turns)
    if kind in ("conv", "dense"):
        reach = 2
        settings = TrainSettings(
            steps=steps, batch_size=128, lr=0.003, muon_lr=0.02, weight_decay=0.05, cooldown=0.7
        )
    else:
        # The published baseline's recipe: four plain epochs.
        reach, steps = 0, 4 * math.ceil(len(images) / 256)
        settings = TrainSettings(
            steps=steps,
            batch_size=256,
            optimizer="adamw",
            lr=0.001,
            weight_decay=0.01,
            warmup_steps=0,
            cooldown=0,
        )

    def augment(batch: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor]:
        top, left = torch.randint(2 * reach + 1, (2,)).tolist()
        x = pad(to_unit_range(batch), (reach,) * 4, "replicate")
        parts = x[..., top : top + size, left : left + size].chunk(turns)
        turned = [part.rot90(turn, (2, 3)) for turn, part in enumerate(parts)]
        offsets = torch.arange(turns, device=x.device).repeat_interleave(len(x) // turns)
        return torch.cat(turned), wanted + len(names) * offsets

    def loss(network: nn.Module, x: Tensor, wanted: Tensor) -> Tensor:
        return cross_entropy(network(x), wanted)

    data = torch.as_tensor(images), labels
    Trainer(judge, Objective(augment, loss), data, settings, 0, hardware).fit(progress_file, kind)
    return judge


def _clusters(images: Images) -> Tensor:
    """k-means on 8×8 thumbnails."""
    batches = torch.as_tensor(images).split(1024)
    points = torch.cat([adaptive_avg_pool2d(to_unit_range(b), 8).flatten(1) for b in batches])
    centres = points[torch.randperm(len(points))[:_CLUSTERS]]
    for _ in range(20):
        labels = torch.cdist(points, centres).argmin(1)
        members = one_hot(labels, _CLUSTERS).float().T
        # Counting the old centre as a member keeps an empty cluster where it was.
        centres = (members @ points + centres) / (members.sum(1, keepdim=True) + 1)
    return labels
