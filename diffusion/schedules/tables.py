"""DDPM schedules: float64 tables of T values of β."""

import math

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from diffusion.core.errors import StudyError
from diffusion.schedules.base import Schedule

MAX_BETA = 0.999


class TableSchedule(Schedule):
    """Index i of the table is the time (i + 1) / T."""

    def __init__(self, betas: Tensor, shift: float = 0.0) -> None:
        if betas.ndim != 1 or not bool(((betas > 0) & (betas < 1)).all()):
            raise StudyError("a schedule must give one β per step, each strictly between 0 and 1")
        super().__init__(len(betas), shift)
        self.betas = betas.double()
        self.t_min = 1 / self.T
        self._log_alpha_bar = torch.log1p(-self.betas).cumsum(0)

    def _unshifted_marginal(self, t: Tensor) -> tuple[Tensor, Tensor]:
        log_alpha_bar = self._log_alpha_bar[((t * self.T).round().long() - 1).clamp(0, self.T - 1)]
        return (log_alpha_bar / 2).exp(), (-log_alpha_bar.expm1()).sqrt()

    def training_times(self, quantiles: Tensor) -> Tensor:
        return ((quantiles * self.T).floor() + 1) / self.T

    def grid_times(self, steps: int, start: float = 1.0) -> Tensor:
        available = round(start * self.T)
        if steps > available:
            raise StudyError(f"the schedule has {available} steps to sample on, not {steps}")
        return (super().grid_times(steps, start) * self.T).round() / self.T


def betas_from_alpha_bar(alpha_bar: Tensor | ArrayLike) -> Tensor:
    """The T βs between T + 1 values of ᾱ, taken at t = 0, 1/T, …, 1."""
    if not isinstance(alpha_bar, Tensor):
        alpha_bar = torch.from_numpy(np.array(alpha_bar, np.float64))
    if alpha_bar.ndim != 1 or len(alpha_bar) < 2:
        raise StudyError(f"alpha_bar must be a row of 2 or more values, not {(*alpha_bar.shape,)}")
    return (1 - alpha_bar[1:] / alpha_bar[:-1]).clamp(max=MAX_BETA)


def _boundaries(T: int) -> Tensor:
    return torch.arange(T + 1, dtype=torch.float64) / T


def linear_betas(T: int) -> Tensor:
    """Ho et al. 2020, scaled by 1000/T so that every T ends in the same noise."""
    if T <= 20:
        raise StudyError(f"linear needs T of 21 or more: at T = {T} its last β, 20/T, reaches 1")
    return torch.linspace(1e-4, 0.02, T, dtype=torch.float64) * (1000 / T)


def cosine_betas(T: int) -> Tensor:
    """Nichol & Dhariwal 2021: ᾱ ∝ cos²((t + s) / (1 + s) · π/2), with s = 0.008."""
    return betas_from_alpha_bar(torch.cos((_boundaries(T) + 0.008) / 1.008 * math.pi / 2) ** 2)


def sigmoid_betas(T: int) -> Tensor:
    """Jabri et al. 2023: ᾱ follows the logistic curve from 3 down to −3, rescaled to end at 0."""
    curve = torch.sigmoid(3 - 6 * _boundaries(T))
    return betas_from_alpha_bar(curve - curve[-1])


def laplace_betas(T: int) -> Tensor:
    """Hang et al. 2024: log-SNR is Laplace-distributed around 0, here with scale 1."""
    from_middle = 0.5 - _boundaries(T)
    log_snr = -from_middle.sign() * torch.log1p(-2 * from_middle.abs())
    return betas_from_alpha_bar(log_snr.sigmoid())
