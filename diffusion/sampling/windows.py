"""A denoiser for canvases that are longer than its own images."""

import math

import torch
from torch import Tensor

from diffusion.gaussian import Denoise
from diffusion.schedules import Level


def in_windows(denoise: Denoise, window: tuple[int, int], canvas: tuple[int, int]) -> Denoise:
    """Blend its estimates for windows that overlap by half or more (Bar-Tal et al. 2023).

    All the windows follow one x, so they agree at every step and leave no seam.
    """
    if window == canvas:
        return denoise
    rows, columns = map(_spans, window, canvas)
    # A window knows least at its edges.
    down, across = (torch.hann_window(side + 2, periodic=False)[1:-1] for side in window)
    taper = down[:, None] * across

    def blended(x: Tensor, level: Level) -> Tensor:
        total, weights, weight = torch.zeros_like(x), x.new_zeros(canvas), taper.to(x.device)
        for row in rows:
            for column in columns:
                total[..., row, column] += weight * denoise(x[..., row, column], level)
                weights[row, column] += weight
        return total / weights

    return blended


def _spans(side: int, length: int) -> list[slice]:
    starts = torch.linspace(0, length - side, 1 + math.ceil(2 * (length - side) / side))
    return [slice(start, start + side) for start in starts.round().long().tolist()]
