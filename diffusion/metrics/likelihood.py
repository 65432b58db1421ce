"""Likelihood through the probability-flow ODE (Song et al. 2021)."""

import math

import torch
from torch import Tensor

from diffusion.core.errors import StudyError
from diffusion.core.randomness import SampleNoise, batch_ranges
from diffusion.gaussian import Denoise
from diffusion.schedules import Level
from diffusion.sources import Images
from diffusion.sources.pixels import images_per_batch, to_unit_range

_LEVEL_WIDTH = 1 / 127.5


def log_density(
    denoise: Denoise,
    x: Tensor,
    log_snr_range: tuple[float, float],
    noise: SampleNoise,
    tolerance: float = 1e-4,
) -> Tensor:
    """log p(x) in nats, of shape (N,), taking x to lie at the top of the (low, high) range.

    At unit scale the flow is dy/dλ = signal·(x̂0 − signal·y) / 2. Its divergence is estimated with
    one Rademacher probe an image, so the result is unbiased but noisy.
    """
    from torchdiffeq import odeint  # Imports SciPy, which most runs never need.

    low, high = log_snr_range
    probe = noise.normal_like(x).sign()

    def flow(log_snr: Tensor, state: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
        level = Level.from_log_snr(log_snr.item())
        with torch.enable_grad():
            y = state[0].detach().requires_grad_()
            velocity = level.signal * (denoise(y, level) - level.signal * y) / 2
            (pulled,) = torch.autograd.grad(velocity, y, probe)
        return velocity.detach(), (pulled * probe).flatten(1).mean(1)

    signal = Level.from_log_snr(high).signal
    start, span = (signal * x, x.new_zeros(len(x))), x.new_tensor([high, low])
    with torch.no_grad():
        path, growth = odeint(
            flow, start, span, rtol=tolerance, atol=tolerance, options={"dtype": x.dtype}
        )
    prior = -(path[-1].square().flatten(1).mean(1) + math.log(2 * math.pi)) / 2
    per_value: Tensor = prior + growth[-1] + math.log(signal)
    return per_value * x[0].numel()


def density_to_bits(log_p: Tensor, values: int) -> Tensor:
    """From a density over [-1, 1] to bits for each 8-bit value."""
    return -(log_p / values + math.log(_LEVEL_WIDTH)) / math.log(2)


def mean_and_error(values: Tensor) -> tuple[float, float]:
    if len(values) < 2:
        raise StudyError("a standard error needs at least 2 images")
    return float(values.mean()), float(values.std()) / math.sqrt(len(values))


def bits_per_dim(
    denoise: Denoise,
    images: Images,
    log_snr_range: tuple[float, float],
    seed: int = 0,
    device: torch.device | str = "cpu",
) -> tuple[float, float]:
    """The mean over uniformly dequantised images, and its standard error.

    The top of `log_snr_range` is the cut-off. It moves the result, so keep it equal across models.
    Give a float32 denoiser: the solver would chase the rounding of bf16.
    """
    bits = []
    for batch in batch_ranges(
        range(len(images)), images_per_batch(images.shape, torch.device(device))
    ):
        noise = SampleNoise(seed, batch, device)
        x = to_unit_range(images[batch.start : batch.stop]).to(device)
        # The normal CDF gives uniform noise in float32, which every device has.
        x = x + (torch.special.ndtr(noise.normal_like(x)) - 0.5) * _LEVEL_WIDTH
        bits.append(density_to_bits(log_density(denoise, x, log_snr_range, noise), x[0].numel()))
    return mean_and_error(torch.cat(bits))
