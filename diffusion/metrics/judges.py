"""The judges' shapes, and their files."""

import math
from pathlib import Path
from typing import Self

import torch
from torch import Tensor, nn

from diffusion.core.tensor_files import TensorFormat
from diffusion.sources import Images
from diffusion.sources.pixels import images_per_batch, to_unit_range

FEATURES = 64
_FORMAT = TensorFormat("feature net", 1)


def _body(kind: str, size: int, channels: int) -> list[nn.Module]:
    if kind == "conv":
        return [
            *(nn.Conv2d(channels, 32, 5, 2, 2), nn.ReLU()),
            *(nn.Conv2d(32, 64, 3, 2, 1), nn.ReLU()),
            *(nn.Conv2d(64, 64, 3, 2, 1), nn.ReLU()),
            *(nn.Flatten(), nn.Linear(64 * math.ceil(size / 8) ** 2, FEATURES), nn.ReLU()),
        ]
    if kind == "dense":
        return [
            *(nn.Flatten(), nn.Linear(channels * size**2, 256), nn.GELU()),
            *(nn.Linear(256, 128), nn.GELU()),
            *(nn.Linear(128, FEATURES), nn.GELU()),
        ]
    return [
        *(nn.Conv2d(channels, 32, 3, 2, 1), nn.SiLU()),
        *(nn.Conv2d(32, 64, 3, 2, 1), nn.SiLU()),
        *(nn.Conv2d(64, FEATURES, 3, 1, 1), nn.SiLU()),
        *(nn.AdaptiveAvgPool2d(1), nn.Flatten()),
    ]


class Judge(nn.Module):
    """A classifier whose last hidden layer is the 64 features.

    It tells apart each class in each of `turns` orientations.
    """

    def __init__(self, kind: str, size: int, channels: int, classes: list[str], turns: int) -> None:
        super().__init__()
        self.kind, self.size, self.channels = kind, size, channels
        self.classes, self.turns = classes, turns
        self.body = nn.Sequential(*_body(kind, size, channels))
        self.head = nn.Linear(FEATURES, turns * len(classes))
        self.to(memory_format=torch.channels_last)

    def forward(self, x: Tensor) -> Tensor:
        logits: Tensor = self.head(self.body(x))
        return logits

    @torch.no_grad()
    def features(self, images: Images) -> Tensor:
        """Of shape (N, 64). Always in float32, so that the precision is no part of the score."""
        device = self.head.weight.device
        batches = torch.as_tensor(images).split(4 * images_per_batch(images.shape, device))
        return torch.cat([self.body(to_unit_range(batch.to(device))).cpu() for batch in batches])

    @torch.no_grad()
    def classify(self, features: Tensor) -> Tensor:
        logits: Tensor = self.head(features.to(self.head.weight.device))
        return logits.argmax(1).cpu() % len(self.classes)

    def save(self, path: Path) -> None:
        details = {key: vars(self)[key] for key in ("kind", "size", "channels", "classes", "turns")}
        _FORMAT.save(path, self.state_dict(), details)

    @classmethod
    def load(cls, path: Path) -> Self:
        tensors, details = _FORMAT.load(path)
        judge = cls(**details)
        judge.load_state_dict(tensors)
        return judge.eval()
