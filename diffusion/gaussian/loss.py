"""The training objective of Gaussian diffusion."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

from diffusion.core.randomness import spread_quantiles
from diffusion.gaussian.denoiser import BEND, Bend, prediction, target_mix
from diffusion.schedules import Schedule
from diffusion.settings import Target, Weighting

MIN_SNR_GAMMA = 5


def loss_weight(weighting: Weighting, target: Target, log_snr: Tensor) -> Tensor:
    """The weight on the squared error of `target`.

    `none` leaves that error as it is. The others fix the weight on the error of x0, whatever the
    target: min(SNR, 5) for `min_snr` (Hang et al. 2023), and sigmoid(λ) for `sigmoid`.
    """
    if weighting == "none":
        return torch.ones_like(log_snr)
    # Weights on the error of ε stay finite at SNR 0, so start from those.
    if weighting == "min_snr":
        on_eps = (math.log(MIN_SNR_GAMMA) - log_snr).clamp(max=0)
    else:
        on_eps = logsigmoid(-log_snr)
    if target == "eps":
        return on_eps.exp()
    return (on_eps + (log_snr if target == "x0" else logsigmoid(log_snr))).exp()


def _signal_and_noise(log_snr: Tensor, images: Tensor) -> tuple[Tensor, Tensor]:
    per_image = log_snr.view(-1, *[1] * (images.ndim - 1))
    return per_image.sigmoid().sqrt(), (-per_image).sigmoid().sqrt()


@dataclass(frozen=True)
class GaussianObjective:
    schedule: Schedule
    target: Target
    weighting: Weighting
    bend: Bend = BEND

    def corrupt(self, clean: Tensor) -> tuple[Tensor, ...]:
        """Noise a batch at unit scale. Return it, its log-SNRs, and what should be predicted."""
        times = self.schedule.training_times(spread_quantiles(len(clean)))
        log_snr = self.schedule.log_snr(times).float().to(clean.device, non_blocking=clean.is_cuda)
        signal, noise = _signal_and_noise(log_snr, clean)
        eps = torch.randn_like(clean)
        a, b = target_mix(self.target, signal, noise)
        return signal * clean + noise * eps, log_snr, a * clean + b * eps

    def loss(self, network: nn.Module, noisy: Tensor, log_snr: Tensor, wanted: Tensor) -> Tensor:
        output, scales = network(noisy, log_snr), _signal_and_noise(log_snr, noisy)
        error = (prediction(self.target, output, noisy, *scales, self.bend) - wanted).square()
        return (error.flatten(1).mean(1) * loss_weight(self.weighting, self.target, log_snr)).mean()
