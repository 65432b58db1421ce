"""DDPM schedules: float64 tables of T values of β."""

import math
from typing import Annotated

import numpy as np
import torch
from numpy.typing import ArrayLike
from pydantic import Field
from torch import Tensor
from torch.nn.functional import logsigmoid

from diffusion.core.errors import StudyError
from diffusion.schedules.base import Schedule, require_rising
from diffusion.settings.section import LogSnr, Positive, Real

MAX_BETA = 0.999
_Beta = Annotated[Real, Field(gt=0, lt=1)]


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


def betas_of(schedule: Schedule) -> Tensor:
    """The βs of the table that has the same SNR at each step, with any shift included."""
    if isinstance(schedule, TableSchedule) and not schedule.shift:
        return schedule.betas
    log_alpha_bar = logsigmoid(schedule.log_snr(schedule.step_times))
    return -log_alpha_bar.diff(prepend=log_alpha_bar.new_zeros(1)).expm1()


def _boundaries(T: int) -> Tensor:
    return torch.arange(T + 1, dtype=torch.float64) / T


def _scaled_to(T: int, betas: Tensor, name: str) -> Tensor:
    """βs are given for T = 1000. Scaled by 1000/T, every T ends in the same noise."""
    if (shortest := round(1000 * float(betas.max()), 9)) >= T:
        raise StudyError(
            f"{name} needs T of {math.floor(shortest) + 1} or more: at T = {T} its last β, "
            f"{shortest:g}/T, reaches 1"
        )
    return betas * (1000 / T)


def linear_betas(T: int, beta_start: _Beta = 1e-4, beta_end: _Beta = 0.02) -> Tensor:
    """Ho et al. 2020."""
    require_rising(beta_start=beta_start, beta_end=beta_end)
    return _scaled_to(T, torch.linspace(beta_start, beta_end, T, dtype=torch.float64), "linear")


def scaled_linear_betas(T: int, beta_start: _Beta = 0.00085, beta_end: _Beta = 0.012) -> Tensor:
    """Rombach et al. 2022: √β is evenly spaced. The defaults are Stable Diffusion's."""
    require_rising(beta_start=beta_start, beta_end=beta_end)
    roots = torch.linspace(beta_start**0.5, beta_end**0.5, T, dtype=torch.float64)
    return _scaled_to(T, roots**2, "scaled_linear")


def cosine_betas(T: int, offset: Annotated[Real, Field(ge=0, le=1)] = 0.008) -> Tensor:
    """Nichol & Dhariwal 2021: ᾱ ∝ cos²((t + s) / (1 + s) · π/2), where s is the offset."""
    angles = (_boundaries(T) + offset) / (1 + offset) * math.pi / 2
    return betas_from_alpha_bar(angles.cos() ** 2)


def sigmoid_betas(T: int, start: LogSnr = -3.0, end: LogSnr = 3.0, tau: Positive = 1.0) -> Tensor:
    """Jabri et al. 2023: ᾱ follows the logistic curve of −x / τ, rescaled to end at 0."""
    require_rising(start=start, end=end)
    curve = torch.sigmoid((-start - (end - start) * _boundaries(T)) / tau)
    return betas_from_alpha_bar(curve - curve[-1])


def laplace_betas(T: int) -> Tensor:
    """The log-SNRs are the quantiles of the standard Laplace distribution."""
    from_middle = 0.5 - _boundaries(T)
    log_snr = -from_middle.sign() * torch.log1p(-2 * from_middle.abs())
    return betas_from_alpha_bar(log_snr.sigmoid())


def with_zero_terminal_snr(betas: Tensor) -> Tensor:
    """Lin et al. 2023: √ᾱ is moved and stretched to keep its first value and end at 0.

    The last β stays a hair under 1, so that its log-SNR is finite.
    """
    signal = (1 - betas).cumprod(0).sqrt()
    signal = (signal - signal[-1]) * signal[0] / (signal[0] - signal[-1])
    kept = signal**2 / torch.cat([torch.ones(1), signal[:-1] ** 2])
    return 1 - kept.clamp(min=1e-9)
