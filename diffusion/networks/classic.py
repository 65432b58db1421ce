"""The layers of the DDPM U-Net (Ho et al. 2020), with scale-and-shift conditioning."""

from torch import Tensor, nn
from torch.nn.functional import interpolate, silu

from diffusion.networks.layers import GroupNorm, ScaleShift, zeroed


class Block(nn.Module):
    def __init__(self, width: int, out_width: int, groups: int, embedding: int) -> None:
        super().__init__()
        self.first_norm = GroupNorm(groups, width)
        self.first = nn.Conv2d(width, out_width, 3, padding=1)
        self.second_norm = GroupNorm(groups, out_width)
        self.embed = ScaleShift(out_width, embedding)
        self.second = zeroed(nn.Conv2d(out_width, out_width, 3, padding=1))
        self.shortcut = nn.Identity() if width == out_width else nn.Conv2d(width, out_width, 1)

    def forward(self, x: Tensor, embedding: Tensor) -> Tensor:
        h = self.second_norm(self.first(silu(self.first_norm(x))))
        result: Tensor = self.shortcut(x) + self.second(silu(self.embed.modulate(h, embedding)))
        return result


class Resample(nn.Conv2d):
    def __init__(self, width: int, up: bool) -> None:
        super().__init__(width, width, 3, stride=1 if up else 2, padding=1)
        self.up = up

    def forward(self, x: Tensor, embedding: Tensor) -> Tensor:  # type: ignore[override]
        return super().forward(interpolate(x, scale_factor=2) if self.up else x)
