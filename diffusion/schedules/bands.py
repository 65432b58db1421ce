"""Schedules that say where training spends its effort, apart from where the chain runs."""

from typing import Annotated, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.distributions import Laplace, Normal
from torch.nn.functional import logsigmoid

from diffusion.schedules.base import Schedule
from diffusion.schedules.tables import laplace_betas
from diffusion.settings.section import AnyCase, LogSnr, Real

Chain = Literal["mixed", "linear"]
_ENDS: dict[Chain, tuple[int, int]] = {"mixed": (-12, 12), "linear": (-10, 8)}
"""The log-SNRs between which a chain runs: pure noise, and a clean image."""

_Spread = Annotated[Real, Field(ge=0.1, le=10)]


class BandSchedule(Schedule):
    """Training draws its log-SNR from `band`, however narrow that is.

    Sampling must still run from pure noise to a clean image. So a `mixed` chain spaces half of its
    steps as the band is, and half as cosine does. A `linear` chain spaces them all as linear does.
    """

    t_min, thin_ends = 0.0, 1e-3

    def __init__(self, band: Normal | Laplace, T: int, chain: Chain = "mixed") -> None:
        super().__init__(T)
        self.band, self.ends = band, _ENDS[chain]
        low, high = self.ends
        self._lattice = torch.linspace(high, low, 100 * (high - low) + 1, dtype=torch.float64)
        if chain == "linear":
            times = _time_under_linear(self._lattice)
        else:
            by_cosine = (-self._lattice / 2).exp().atan() * (2 / torch.pi)
            times = by_cosine - band.cdf(self._lattice)  # type: ignore[no-untyped-call]
        self._times = (times - times[0]) / (times[-1] - times[0])

    def _unshifted_marginal(self, t: Tensor) -> tuple[Tensor, Tensor]:
        log_snr = torch.as_tensor(np.interp(t, self._times, self._lattice))
        return log_snr.sigmoid().sqrt(), (-log_snr).sigmoid().sqrt()

    def training_times(self, quantiles: Tensor) -> Tensor:
        log_snr = self.band.icdf(1 - quantiles.double())  # type: ignore[no-untyped-call]
        return torch.as_tensor(np.interp(-log_snr, -self._lattice, self._times))


def _time_under_linear(log_snr: Tensor) -> Tensor:
    """As T grows, the linear schedule tends to −log ᾱ = 0.1·t + 9.95·t². This solves it for t."""
    return ((0.1**2 - 4 * 9.95 * logsigmoid(log_snr)).sqrt() - 0.1) / (2 * 9.95)


def normal(
    T: int, mean: LogSnr = 2.4, width: _Spread = 2.4, chain: Annotated[Chain, AnyCase] = "mixed"
) -> BandSchedule:
    """The defaults are EDM's (Karras et al. 2022), whose log σ is N(−1.2, 1.2²)."""
    return BandSchedule(Normal(*torch.tensor([mean, width], dtype=torch.float64)), T, chain)


def laplace(
    T: int, mean: LogSnr | None = None, scale: _Spread | None = None
) -> Tensor | BandSchedule:
    """Hang et al. 2024. With no option, it is their table of mean 0 and scale 1."""
    if mean is None and scale is None:
        return laplace_betas(T)
    return BandSchedule(Laplace(*torch.tensor([mean or 0, scale or 1], dtype=torch.float64)), T)
