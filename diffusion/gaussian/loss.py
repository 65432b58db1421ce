"""The training objective of Gaussian diffusion."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

from diffusion.core.randomness import spread_quantiles
from diffusion.core.registry import Choice, Registry, split_choice
from diffusion.gaussian.denoiser import BEND, Bend, prediction, target_mix
from diffusion.gaussian.spectrum import Spectrum
from diffusion.schedules import Schedule
from diffusion.settings import Target
from diffusion.settings.options import checked_options
from diffusion.settings.section import LogSnr, Positive

# A weighting returns the log of the weight on the error of ε, which stays finite at SNR 0.
WEIGHTINGS: Registry[Callable[..., Tensor | None]] = Registry("weighting")


@WEIGHTINGS.decorator("sigmoid")
def _sigmoid(log_snr: Tensor, bias: LogSnr = 0.0) -> Tensor:
    """sigmoid(bias − λ) (Kingma & Gao 2023), or e^bias·sigmoid(λ − bias) on the error of x0."""
    return logsigmoid(bias - log_snr)


@WEIGHTINGS.decorator("min_snr")
def _min_snr(log_snr: Tensor, gamma: Positive = 5.0) -> Tensor:
    """min(SNR, γ) on the error of x0 (Hang et al. 2023)."""
    return (math.log(gamma) - log_snr).clamp(max=0)


@WEIGHTINGS.decorator("none")
def _none(log_snr: Tensor) -> None:
    """The target's own error, as it is."""


def weighting_options(weighting: Choice) -> dict[str, Any]:
    name, options = split_choice(weighting)
    return checked_options(name, WEIGHTINGS[name], options)


def loss_weight(weighting: Choice, target: Target, log_snr: Tensor) -> Tensor:
    """The weight on the squared error of `target`."""
    on_eps = WEIGHTINGS[split_choice(weighting)[0]](log_snr, **weighting_options(weighting))
    if on_eps is None:
        return torch.ones_like(log_snr)
    if target == "eps":
        return on_eps.exp()
    if target == "flow":
        return (on_eps + 2 * logsigmoid(log_snr / 2)).exp()
    if target == "x0":
        return (on_eps + log_snr).exp()
    return (on_eps + logsigmoid(log_snr)).exp()


def _signal_and_noise(log_snr: Tensor, images: Tensor) -> tuple[Tensor, Tensor]:
    per_image = log_snr.view(-1, *[1] * (images.ndim - 1))
    return per_image.sigmoid().sqrt(), (-per_image).sigmoid().sqrt()


@dataclass(frozen=True)
class GaussianObjective:
    schedule: Schedule
    target: Target
    weighting: Choice
    bend: Bend = BEND
    spectrum: Spectrum | None = None

    def corrupt(self, clean: Tensor) -> tuple[Tensor, ...]:
        """Noise a batch at unit scale. Return it, its log-SNRs, and what should be predicted."""
        times = self.schedule.training_times(spread_quantiles(len(clean)))
        log_snr = self.schedule.log_snr(times).float().to(clean.device, non_blocking=clean.is_cuda)
        signal, noise = _signal_and_noise(log_snr, clean)
        eps = torch.randn_like(clean)
        a, b = target_mix(self.target, signal, noise)
        return signal * clean + noise * eps, log_snr, a * clean + b * eps

    def loss(
        self, network: nn.Module, noisy: Tensor, log_snr: Tensor, wanted: Tensor, *labels: Tensor
    ) -> Tensor:
        shown = self.spectrum.shown(noisy, log_snr) if self.spectrum else noisy
        output, scales = network(shown, log_snr, *labels), _signal_and_noise(log_snr, noisy)
        predicted = prediction(self.target, output, noisy, *scales, self.bend, self.spectrum)
        error = (predicted - wanted).square()
        return (error.flatten(1).mean(1) * loss_weight(self.weighting, self.target, log_snr)).mean()
