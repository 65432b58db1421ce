"""What every Gaussian schedule provides.

A Gaussian process is x_t = signal(t)·x0 + noise(t)·ε for t in [t_min, 1], with log-SNR
λ = 2·log(signal / noise).
"""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from diffusion.core.errors import StudyError

STATIC = 0.01
"""Below this ᾱ, an image is near-pure static."""
_DRAWS = 10_000


def require_rising(**ends: float) -> None:
    (first, low), (second, high) = ends.items()
    if low > high:
        raise StudyError(f"{first} ({low:g}) must not be above {second} ({high:g})")


class Level(NamedTuple):
    """One amount of Gaussian noise."""

    signal: float
    noise: float

    @classmethod
    def from_log_snr(cls, log_snr: float) -> "Level":
        """The variance-preserving level, whose signal² + noise² is 1."""
        return cls((1 + math.exp(-log_snr)) ** -0.5, (1 + math.exp(log_snr)) ** -0.5)

    @property
    def log_snr(self) -> float:
        return 2 * math.log(self.signal / self.noise)

    @property
    def scale(self) -> float:
        """The std of x_t for data of unit variance."""
        return math.hypot(self.signal, self.noise)

    def noised(self, clean: Tensor, eps: Tensor) -> Tensor:
        """The forward process: signal·x0 + noise·ε."""
        return self.signal * clean + self.noise * eps


class Schedule(ABC):
    """A Gaussian schedule with T steps, whose log-SNR is raised by `shift` throughout."""

    t_min: float
    prior_std: float = 1.0
    thin_ends: float = 0.0
    """The share of training, at either end, that is spread too thinly to learn from."""

    def __init__(self, T: int, shift: float = 0.0) -> None:
        self.T = T
        self.shift = shift

    @abstractmethod
    def _unshifted_marginal(self, t: Tensor) -> tuple[Tensor, Tensor]: ...

    def marginal(self, t: Tensor) -> tuple[Tensor, Tensor]:
        """Signal and noise at the times t, in float64 on the CPU."""
        signal, noise = self._unshifted_marginal(t.cpu().double())
        if not self.shift:
            return signal, noise
        raised = signal * math.exp(self.shift / 2)
        same_scale = torch.hypot(signal, noise) / torch.hypot(raised, noise)
        return raised * same_scale, noise * same_scale

    def marginal_prob(self, x: Tensor, t: Tensor) -> tuple[Tensor, Tensor]:
        """The mean of x_t given clean x, and its std of shape (N,). Both are float32 or finer."""
        dtype = torch.promote_types(x.dtype, torch.float32)
        signal, noise = (part.to(x.device, dtype) for part in self.marginal(t))
        return signal.view(-1, *[1] * (x.ndim - 1)) * x, noise

    def log_snr(self, t: Tensor) -> Tensor:
        signal, noise = self.marginal(t)
        return 2 * (signal / noise).log()

    def training_times(self, quantiles: Tensor) -> Tensor:
        """Turn uniform draws from [0, 1) into the times that training sees."""
        return self.t_min + (1 - self.t_min) * quantiles

    @property
    def trained_range(self) -> tuple[float, float]:
        """The lowest and the highest log-SNR that training sees often enough to learn."""
        ends = torch.tensor([1 - self.thin_ends, self.thin_ends], dtype=torch.float64)
        low, high = self.log_snr(self.training_times(ends)).tolist()
        return low, high

    def effort(self, edges: Tensor) -> Tensor:
        """Training's share of examples for each unit of log-SNR, between the edges."""
        quantiles = (torch.arange(_DRAWS, dtype=torch.float64) + 0.5) / _DRAWS
        levels, counts = self.log_snr(self.training_times(quantiles)).unique(return_counts=True)
        below = np.interp(edges, levels, (counts.cumsum(0) - counts / 2) / _DRAWS)
        return torch.from_numpy(below).diff() / edges.diff()

    def grid_times(self, steps: int, start: float = 1.0) -> Tensor:
        """Evenly spaced times from `start` down to t_min."""
        return torch.linspace(start, self.t_min, steps, dtype=torch.float64)

    @property
    def step_times(self) -> Tensor:
        """The times of the T steps. Index 0 is the least noisy."""
        return self.grid_times(self.T).flip(0)

    @property
    def alpha_bar(self) -> Tensor:
        """ᾱ = SNR / (1 + SNR) at each of the T steps."""
        return self.log_snr(self.step_times).sigmoid()

    def alpha_t(self, t: Tensor) -> Tensor:
        """ᾱ as the chance that a token is kept: 1 at t = 0, and straight between the T steps."""
        knots = torch.cat([torch.ones(1, dtype=torch.float64), self.alpha_bar]).to(t.device)
        position = t.double() * self.T
        left = position.floor().clamp(0, self.T - 1).long()
        return torch.lerp(knots[left], knots[left + 1], position - left).to(t.dtype)
