"""Gaussian diffusion: a network as a denoiser, and the loss that trains it."""

from diffusion.gaussian.denoiser import (
    BEND,
    Bend,
    Denoise,
    Denoiser,
    device_of,
    footprint_of,
    guided,
)
from diffusion.gaussian.loss import GaussianObjective, loss_weight
from diffusion.gaussian.spectrum import Spectrum

__all__ = [
    "BEND",
    "Bend",
    "Denoise",
    "Denoiser",
    "GaussianObjective",
    "Spectrum",
    "device_of",
    "footprint_of",
    "guided",
    "loss_weight",
]
