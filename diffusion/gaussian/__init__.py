"""Gaussian diffusion: a network as a denoiser, and the loss that trains it."""

from diffusion.gaussian.denoiser import BEND, Bend, Denoise, Denoiser
from diffusion.gaussian.loss import GaussianObjective, loss_weight

__all__ = ["BEND", "Bend", "Denoise", "Denoiser", "GaussianObjective", "loss_weight"]
