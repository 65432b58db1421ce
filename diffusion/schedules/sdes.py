"""The SDEs of Song et al. 2021. T only sets how many steps their full sampling grid has."""

import torch
from torch import Tensor

from diffusion.schedules.base import Schedule, require_rising
from diffusion.settings.section import Positive


class VESDE(Schedule):
    """Variance exploding: the signal stays, and the noise grows geometrically."""

    t_min = 1e-5

    def __init__(
        self,
        sigma_min: Positive = 0.01,
        sigma_max: Positive = 50,
        *,
        T: int = 1000,
        shift: float = 0.0,
    ) -> None:
        super().__init__(T, shift)
        require_rising(sigma_min=sigma_min, sigma_max=sigma_max)
        self.sigma_min = sigma_min
        self.sigma_max = self.prior_std = sigma_max

    def _unshifted_marginal(self, t: Tensor) -> tuple[Tensor, Tensor]:
        return torch.ones_like(t), self.sigma_min * (self.sigma_max / self.sigma_min) ** t


class VPSDE(Schedule):
    """Variance preserving: the linear DDPM schedule in continuous time."""

    t_min = 1e-3

    def __init__(
        self,
        beta_min: Positive = 0.1,
        beta_max: Positive = 20,
        *,
        T: int = 1000,
        shift: float = 0.0,
    ) -> None:
        super().__init__(T, shift)
        require_rising(beta_min=beta_min, beta_max=beta_max)
        self.beta_min = beta_min
        self.beta_max = beta_max

    def _unshifted_marginal(self, t: Tensor) -> tuple[Tensor, Tensor]:
        beta_integral = t * (self.beta_min + t * (self.beta_max - self.beta_min) / 2)
        return (-beta_integral / 2).exp(), (-(-beta_integral).expm1()).sqrt()


class SubVPSDE(VPSDE):
    """VP's signal, with VP's variance as the std of its noise."""

    def _unshifted_marginal(self, t: Tensor) -> tuple[Tensor, Tensor]:
        signal, noise = super()._unshifted_marginal(t)
        return signal, noise**2
