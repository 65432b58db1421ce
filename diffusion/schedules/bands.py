"""Schedules that say where training spends its effort, apart from where the chain runs."""

from typing import Annotated

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.distributions import Laplace, Normal

from diffusion.schedules.base import Schedule
from diffusion.schedules.tables import laplace_betas
from diffusion.settings.section import LogSnr, Real

END = 12
"""The chain runs between the log-SNRs −END and END, which are pure noise and a clean image."""

_Spread = Annotated[Real, Field(ge=0.1, le=10)]


class BandSchedule(Schedule):
    """Training draws its log-SNR from `band`, however narrow that is.

    Sampling must still run from pure noise to a clean image. So half of its steps are spaced as
    the band is, and half as the cosine schedule's are.
    """

    t_min, thin_ends = 0.0, 1e-3

    def __init__(self, band: Normal | Laplace, T: int, shift: float = 0.0) -> None:
        super().__init__(T, shift)
        self.band = band
        self._lattice = torch.linspace(END, -END, 200 * END + 1, dtype=torch.float64)
        by_cosine = (-self._lattice / 2).exp().atan() * (2 / torch.pi)
        times = by_cosine - band.cdf(self._lattice)  # type: ignore[no-untyped-call]
        self._times = (times - times[0]) / (times[-1] - times[0])

    def _unshifted_marginal(self, t: Tensor) -> tuple[Tensor, Tensor]:
        log_snr = torch.as_tensor(np.interp(t, self._times, self._lattice))
        return log_snr.sigmoid().sqrt(), (-log_snr).sigmoid().sqrt()

    def training_times(self, quantiles: Tensor) -> Tensor:
        log_snr = self.band.icdf(1 - quantiles.double())  # type: ignore[no-untyped-call]
        return torch.as_tensor(np.interp(-log_snr, -self._lattice, self._times))


def normal(T: int, mean: LogSnr = 2.4, width: _Spread = 2.4) -> BandSchedule:
    """The defaults are EDM's (Karras et al. 2022), whose log σ is N(−1.2, 1.2²)."""
    return BandSchedule(Normal(*torch.tensor([mean, width], dtype=torch.float64)), T)


def laplace(
    T: int, mean: LogSnr | None = None, scale: _Spread | None = None
) -> Tensor | BandSchedule:
    """Hang et al. 2024. With no option, it is their table of mean 0 and scale 1."""
    if mean is None and scale is None:
        return laplace_betas(T)
    return BandSchedule(Laplace(*torch.tensor([mean or 0, scale or 1], dtype=torch.float64)), T)
