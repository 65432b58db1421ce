"""The best linear denoiser of a set of images, from the variance of each spatial frequency.

A narrow network cannot carry a photograph's noise from its input to its output, and leaves grain.
With this filter added to its output, the network has only to learn what is not linear.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import torch
from torch import Tensor

from diffusion.sources.pixels import to_unit_range

_MOST_VALUES = 2**24
_LEAST_VARIANCE = 1 / 127.5**2 / 12
"""The variance that rounding to 8 bits adds."""
_MOST_GAIN = 1.5
_FLAT_SHARE = 0.25


def _some(images: Tensor) -> Tensor:
    """A subset taken evenly from all through the set, which may be sorted by class."""
    return images[:: math.ceil(images.numel() / _MOST_VALUES)].cpu()


def are_photographs(images: Tensor) -> bool:
    """Whether they have colour or continuous tones, unlike grey digits on black or white."""
    some = _some(images)
    in_colour = bool((some != some[..., :1]).any())
    return in_colour or float(((some == 0) | (some == 255)).float().mean()) < _FLAT_SHARE


def _cosines(count: int) -> Tensor:
    """The orthonormal matrix of the discrete cosine transform."""
    places = torch.arange(count, dtype=torch.float64)
    waves = (math.pi / count * places[:, None] * (places + 0.5)).cos()
    return torch.nn.functional.normalize(waves).float()


@dataclass(frozen=True)
class Spectrum:
    """The `mean` colour, the principal axes of the `colours` as rows, and the `variances` of the
    cosine coefficients along each axis. Images are (C, H, W)."""

    mean: Tensor
    colours: Tensor
    variances: Tensor

    @classmethod
    def of(cls, images: Tensor) -> Self:
        """From uint8 images of shape (N, H, W, C)."""
        x = to_unit_range(_some(images))
        # One colour throughout: a few images' own mean would be a ghost of them in every sample.
        mean = x.mean((0, 2, 3))[:, None, None]
        pixels = (x - mean).movedim(1, -1).flatten(0, 2).double()
        colours = torch.linalg.eigh(pixels.T @ pixels)[1].T.float()
        variances = cls(mean, colours, x[0])._analyse(x - mean).square().mean(0)
        return cls(mean, colours, variances + _LEAST_VARIANCE)

    @cached_property
    def _power(self) -> Tensor:
        """The variances with channels last, as the images have them."""
        return self.variances[None].contiguous(memory_format=torch.channels_last)

    def tensors(self) -> dict[str, Tensor]:
        return {"mean": self.mean, "colours": self.colours, "variances": self.variances}

    def to(self, device: torch.device) -> Self:
        return type(self)(**{name: part.to(device) for name, part in self.tensors().items()})

    def shown(self, x: Tensor, log_snr: Tensor) -> Tensor:
        """x as the network sees it: each frequency is scaled by how much of it is signal.

        Faint texture then stands out as much as broad shapes do, and pure noise is left out.
        """
        kept = log_snr.view(-1, 1, 1, 1).sigmoid()
        with torch.autocast(x.device.type, enabled=False):
            gain = self._power.sqrt() / 2 / (kept * self._power).add_(1 - kept)
            return self._synthesise(self._analyse(x - kept.sqrt() * self.mean) * gain)

    def corrected(
        self,
        output: Tensor,
        x: Tensor,
        scales: tuple[float, float] | tuple[Tensor, Tensor],
        mix: tuple[float, float] | tuple[Tensor, Tensor],
    ) -> Tensor:
        """The linear estimate of a·x0 + b·ε from x = signal·x0 + noise·ε, plus the output.

        At each frequency the output is scaled to the error that the linear estimate leaves there.
        """
        (signal, noise), (a, b) = scales, mix
        with torch.autocast(x.device.type, enabled=False):
            noised = (signal**2 * self._power).add_(noise**2)
            linear = (a * signal * self._power).add_(b * noise).div_(noised)
            gain = (self._power / noised).sqrt_().clamp_(max=_MOST_GAIN)
            estimate = self._analyse(x - signal * self.mean).mul_(linear)
            return self._synthesise(estimate.addcmul(self._analyse(output), gain)) + a * self.mean

    @cached_property
    def _bases(self) -> tuple[Tensor, Tensor]:
        """The transform down the columns, and along the rows and colours at once, for speed."""
        down, across = (_cosines(side).to(self.mean.device) for side in self.variances.shape[1:])
        return down, torch.kron(across, self.colours.contiguous())

    def _analyse(self, x: Tensor) -> Tensor:
        return _transformed(x, *self._bases)

    def _synthesise(self, x: Tensor) -> Tensor:
        return _transformed(x, *(basis.T for basis in self._bases))


def _transformed(x: Tensor, down: Tensor, across: Tensor) -> Tensor:
    last = x.movedim(1, -1)
    rows = last.flatten(2) @ across.T
    return torch.bmm(down.expand(len(x), -1, -1), rows).view(last.shape).movedim(-1, 1)
