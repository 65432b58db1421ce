"""The built-in judges' networks. Each takes images in [-1, 1], and returns features."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d

from diffusion.core.shapes import Size, sides
from diffusion.sources import Images, Labels
from diffusion.sources.pixels import images_per_batch, to_unit_range

FEATURES = 64
_MIXTURES = 32
_CPU = torch.device("cpu")


def conv(size: Size, channels: int) -> nn.Module:
    cells = math.prod(math.ceil(side / 8) for side in sides(size))
    return nn.Sequential(
        *(nn.Conv2d(channels, 32, 5, 2, 2), nn.ReLU()),
        *(nn.Conv2d(32, 64, 3, 2, 1), nn.ReLU()),
        *(nn.Conv2d(64, 64, 3, 2, 1), nn.ReLU()),
        *(nn.Flatten(), nn.Linear(64 * cells, FEATURES), nn.ReLU()),
    )


def dense(size: Size, channels: int) -> nn.Module:
    return nn.Sequential(
        *(nn.Flatten(), nn.Linear(channels * math.prod(sides(size)), 256), nn.GELU()),
        *(nn.Linear(256, 128), nn.GELU()),
        *(nn.Linear(128, FEATURES), nn.GELU()),
    )


def pooled(size: Size, channels: int) -> nn.Module:
    return nn.Sequential(
        *(nn.Conv2d(channels, 32, 3, 2, 1), nn.SiLU()),
        *(nn.Conv2d(32, 64, 3, 2, 1), nn.SiLU()),
        *(nn.Conv2d(64, FEATURES, 3, 1, 1), nn.SiLU()),
        *(nn.AdaptiveAvgPool2d(1), nn.Flatten()),
    )


class RandomFilters(nn.Module):
    """How strongly random filters of three scales respond in each quarter of an image.

    A classifier learns to ignore what does not tell the class, such as grain and blur. These
    filters learn nothing. Each sums to zero, so it responds to edges and texture.
    """

    def __init__(self, size: Size, channels: int) -> None:
        super().__init__()
        widths = (channels, 16, 32, 64)
        self.layers = nn.ModuleList(
            nn.Conv2d(*each, 4, 2, 1, bias=False) for each in pairwise(widths)
        )
        for weight in self.layers.parameters():
            weight.detach().sub_(weight.detach().mean((2, 3), keepdim=True))
        self.mix = nn.Linear(4 * sum(widths[1:]), _MIXTURES)

    def forward(self, x: Tensor) -> Tensor:
        features: Tensor = self.mix(self._responses(x))
        return features

    @torch.no_grad()
    def fit(self, images: Images, labels: Labels | None) -> None:
        """Keep the mixtures of responses that differ most between images and least under a shift.

        They say what an image shows, and not exactly where.
        """
        rows = torch.randperm(len(images))[:8192].split(images_per_batch(images.shape, _CPU))
        reach = [max(1, round(side / 16)) for side in images.shape[1:3]]
        plain, moved = [], []
        for batch in (to_unit_range(images[part.numpy()]) for part in rows):
            plain.append(self._responses(batch))
            moved.append(self._responses(batch.roll(reach, (2, 3))))
        x, y = torch.cat(plain).double(), torch.cat(moved).double()
        scale = x.std(0) + 0.01 * x.std(0).mean() + 1e-9
        # A generalised eigenproblem: whiten what a shift changes, then take the principal axes.
        change, axes = torch.linalg.eigh(((y - x) / scale).T.cov())
        whiten = axes / (change + 0.05).sqrt() / scale[:, None]
        variances, axes = torch.linalg.eigh((x @ whiten).T.cov())
        # The leading axes are damped, or the luck of a run in one or two would be its score.
        mixtures = (whiten @ axes / (variances + 1e-3) ** 0.25)[:, -_MIXTURES:]
        self.mix.weight.copy_(mixtures.T)
        self.mix.bias.copy_(-x.mean(0) @ mixtures)

    def _responses(self, x: Tensor) -> Tensor:
        responses = []
        for layer in self.layers:
            x = layer(x).relu_()
            halves = [math.ceil(side / 2) for side in x.shape[2:]]
            quarters = avg_pool2d(x, halves, [max(side // 2, 1) for side in x.shape[2:]])
            responses.append(quarters.expand(-1, -1, 2, 2).flatten(1))
        return torch.cat(responses, 1).sqrt()
