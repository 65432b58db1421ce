"""Training a judge, with the data's labels or with invented ones."""

import math
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, pad

from diffusion.core.hardware import Hardware
from diffusion.core.randomness import seeded, seeded_generator
from diffusion.core.shapes import sides
from diffusion.metrics.judges import CLASSIFIERS, Judge
from diffusion.metrics.modes import beats_chance
from diffusion.settings import TrainSettings
from diffusion.settings.judges import JudgeSettings
from diffusion.sources import Dataset, Images
from diffusion.sources.pixels import to_unit_range
from diffusion.training import Objective, Trainer
from diffusion.training.likeness import clusters

_CLUSTERS = 16
_MOST_SPARE = 8192


def spare_rows(dataset: Dataset) -> tuple[Tensor, Tensor]:
    """The rows of the spare training images, which no judge learns from, and all other rows."""
    order = torch.randperm(len(dataset.train_images), generator=seeded_generator("spare"))
    count = min(len(order) // 4, _MOST_SPARE)
    return order[:count], order[count:].sort().values


def train_judge(
    entry: JudgeSettings,
    dataset: Dataset,
    steps: int,
    hardware: Hardware,
    progress_file: Path | None = None,
) -> Judge:
    """Build and train a judge. Without usable labels, a classifier learns clusters and rotations.

    Clusters teach it what an image shows, and rotations where things are in it. The clusters are
    found in the `random` judge's features, since pixels would group images by colour alone.
    """
    spare, taught = (rows.numpy() for rows in spare_rows(dataset))
    kind, (count, height, width, channels) = entry.name, dataset.train_images.shape
    size = height, width
    labels = dataset.train_labels if len(dataset.classes) > 1 else None
    if kind not in CLASSIFIERS:
        judge = Judge(kind, size, channels, [], options=entry.options)
        if hasattr(judge.body, "fit"):
            with seeded("judge", "fit"):
                judge.body.fit(
                    dataset.train_images[taught], None if labels is None else labels[taught]
                )
        return judge.to(hardware.device).eval()
    images, recipe = dataset.train_images[taught], _recipe(kind, steps, count)
    if labels is not None:
        judge = Judge(
            kind, size, channels, [str(name) for name in dataset.classes], 1, entry.options
        )
        _fit(judge, images, torch.as_tensor(labels[taught]), *recipe, hardware, progress_file)
        guesses = judge.classify(judge.features(dataset.train_images[spare]))
        if beats_chance(guesses, torch.as_tensor(labels[spare])):
            return judge
        progress_file = progress_file and progress_file.with_name(f"{progress_file.name}.clusters")
    filters = train_judge(JudgeSettings(name="random"), dataset, steps, hardware)
    with seeded("judge", "clusters"):
        invented = clusters(filters.features(images), _CLUSTERS)
    names = [f"cluster {i}" for i in range(_CLUSTERS)]
    # Only a square keeps its shape under a quarter turn.
    judge = Judge(kind, size, channels, names, 4 if height == width else 2, entry.options)
    _fit(judge, images, invented, *recipe, hardware, progress_file)
    return judge


def _recipe(kind: str, steps: int, image_count: int) -> tuple[TrainSettings, int]:
    """The settings, and by how many pixels the images are shifted."""
    if kind in ("conv", "dense"):
        settings = TrainSettings(
            steps=steps, batch_size=128, lr=0.003, muon_lr=0.02, weight_decay=0.05, cooldown=0.7
        )
        return settings, 2
    # The published baseline's recipe: four plain epochs.
    settings = TrainSettings(
        steps=4 * math.ceil(image_count / 256),
        batch_size=256,
        optimizer="adamw",
        lr=0.001,
        weight_decay=0.01,
        warmup_steps=0,
        cooldown=0,
    )
    return settings, 0


def _fit(
    judge: Judge,
    images: Images,
    labels: Tensor,
    settings: TrainSettings,
    reach: int,
    hardware: Hardware,
    progress_file: Path | None,
) -> None:
    (height, width), turns = sides(judge.size), judge.turns

    def augment(batch: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor]:
        top, left = torch.randint(2 * reach + 1, (2,)).tolist()
        x = pad(to_unit_range(batch), (reach,) * 4, "replicate")
        parts = x[..., top : top + height, left : left + width].chunk(turns)
        turned = [part.rot90(turn * 4 // turns, (2, 3)) for turn, part in enumerate(parts)]
        offsets = torch.arange(turns, device=x.device).repeat_interleave(len(x) // turns)
        return torch.cat(turned), wanted + len(judge.classes) * offsets

    def loss(network: nn.Module, x: Tensor, wanted: Tensor) -> Tensor:
        return cross_entropy(network(x), wanted)

    data = torch.as_tensor(images), labels
    trainer = Trainer(judge, Objective(augment, loss, replayable=True), data, settings, 0, hardware)
    trainer.fit(progress_file, judge.kind)
