"""Exact denoisers and tiny models."""

import re
from pathlib import Path

import torch

from diffusion.models import build_model
from diffusion.settings import ModelSettings

ROOT = Path(__file__).parent.parent
GAUSSIAN_SCHEDULES = [
    *("linear", "scaled_linear", "cosine", "sigmoid", "laplace", "normal", "flow"),
    *("ve", "vp", "subvp"),
]
TINY_NETWORK = {"widths": [8, 8], "dense": 8}


def gaussian_denoiser(mean, std):
    """E[x0 | x] when x0 is N(mean, std²) in every coordinate."""

    def denoise(x, level):
        gain = level.signal * std**2 / ((level.signal * std) ** 2 + level.noise**2)
        return mean + gain * (x - level.signal * mean)

    return denoise


def tiny_model(size=8, channels=1, seed=0, **settings):
    return build_model(
        ModelSettings(**{"T": 30, "network": TINY_NETWORK} | settings), size, channels, seed
    )


def jolted(network):
    """Move every weight, so that the layers which start at zero take part."""
    with torch.no_grad():
        for parameter in network.parameters():
            parameter.add_(0.05 * torch.randn_like(parameter))
    return network


def code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
