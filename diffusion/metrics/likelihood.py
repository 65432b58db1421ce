"""An upper bound on the bits of 8-bit images: the variational bound of Kingma et al. 2021.

With z the image noised to log-SNR λ, it is the sum of three terms:

- prior: the KL divergence from z at the lowest λ to N(0, I);
- chain: ½·∫ e^λ·|x̂0 − x|² dλ, from the lowest λ to the highest;
- decoder: −log p(x | z) at the highest λ.

The sum is a bound for any denoiser and any range of λ, which decide only how tight it is.
"""

import math

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from diffusion.core.errors import StudyError
from diffusion.core.randomness import SampleNoise, batch_ranges, seeded_generator
from diffusion.gaussian import Denoise, Denoiser, device_of, footprint_of
from diffusion.schedules import Level
from diffusion.sources import Images
from diffusion.sources.pixels import images_per_batch, to_unit_range

_HALF_LEVEL = 1 / 255
# Below this range the image is gone. Above it the noise is under half a level, so that the chain
# would pay for digits that an 8-bit image does not have.
_LOWEST, _HIGHEST = -12.0, 11.0
_STRETCH = 0.5
# The decoder's choices, from 1/32 of a level to all 256.
_SPREADS = [2 * _HALF_LEVEL * 2 ** (step / 4) for step in range(-20, 33)]


def mean_and_error(values: Tensor) -> tuple[float, float]:
    if len(values) < 2:
        raise StudyError("a standard error needs at least 2 images")
    return float(values.mean()), float(values.std()) / math.sqrt(len(values))


@torch.no_grad()
def bits_per_dim(
    denoise: Denoise,
    images: Images,
    log_snr_range: tuple[float, float] | None = None,
    seed: int = 0,
    device: torch.device | str | None = None,
) -> tuple[float, float]:
    """The bound in bits for each 8-bit value: its mean over the images, and the standard error.

    `log_snr_range` is (low, high), and by default what a `Denoiser` was trained on.
    """
    pixels = torch.as_tensor(images)
    if pixels.dtype != torch.uint8 or pixels.ndim != 4 or len(pixels) < 2 or not pixels.numel():
        raise StudyError(
            "bits_per_dim needs at least 2 images, as uint8 of shape (N, H, W, C); "
            f"got {pixels.dtype} of shape {tuple(pixels.shape)}"
        )
    low, high = _useful_range(denoise, log_snr_range)
    points, top = _integration_points(low, high, seed), Level.from_log_snr(high)
    chain, decoder = [], []
    device = torch.device(device or device_of(denoise))
    size = footprint_of(denoise, pixels.shape[1:]).batch_size(
        images_per_batch(pixels.shape, device)
    )
    for batch in batch_ranges(range(len(pixels)), size):
        noise = SampleNoise(seed, batch, device)
        x = to_unit_range(pixels[batch.start : batch.stop]).to(device)
        nats = _prior_nats(x, Level.from_log_snr(low))
        for log_snr in points:
            level = Level.from_log_snr(log_snr)
            error = denoise(level.noised(x, noise.normal_like(x)), level) - x
            nats += error.square() * (math.exp(log_snr) / 2 * (high - low) / len(points))
        chain.append(nats.flatten(1).sum(1).cpu())
        estimate = denoise(top.noised(x, noise.normal_like(x)), top)
        decoder.append(_decoder_nats(x, estimate, top.noise).cpu())
    total = torch.cat(chain) + _with_fitted_spreads(torch.cat(decoder).double())
    if not total.isfinite().all():
        raise StudyError("the likelihood is not finite: the denoiser gives NaN or infinite values")
    return mean_and_error(total / (pixels[0].numel() * math.log(2)))


def _useful_range(denoise: Denoise, asked: tuple[float, float] | None) -> tuple[float, float]:
    if asked is None:
        if not isinstance(denoise, Denoiser):
            raise StudyError("a denoiser that is a plain function needs a log_snr_range")
        asked = denoise.lowest_log_snr, denoise.highest_log_snr
    low, high = max(asked[0], _LOWEST), min(asked[1], _HIGHEST)
    if not low < high:
        raise StudyError(
            f"log_snr_range must be (low, high) and overlap ({_LOWEST}, {_HIGHEST}); got {asked}"
        )
    return low, high


def _integration_points(low: float, high: float, seed: int) -> list[float]:
    """A random point and its mirror image in each short stretch of the range.

    The mean over such a pair is unbiased, and exact for a straight line. That matters because all
    images share the points, so the standard error over images cannot show the integral's error.
    """
    count = math.ceil((high - low) / _STRETCH)
    offsets = torch.rand(count, dtype=torch.float64, generator=seeded_generator(seed, "likelihood"))
    places = (torch.arange(count) + torch.stack([offsets, 1 - offsets])) / count
    return (low + (high - low) * places).flatten().tolist()


def _prior_nats(x: Tensor, level: Level) -> Tensor:
    """The KL divergence from N(signal·x, noise²) to N(0, 1), for each value."""
    return level.signal**2 * (x.square() - 1) / 2 - math.log(level.noise)


def _decoder_nats(x: Tensor, estimate: Tensor, noise: float) -> Tensor:
    """−log p(x | z) under each spread, for two groups of values: shape (N, 2, spreads).

    A value's chance is the mass over its level of a logistic around the estimate, and the first
    and last levels take the tails. Estimates at an end of the range form a group of their own,
    since a blank ground is known far better than the rest.
    """
    x, estimate = x.flatten(1), estimate.flatten(1)
    at_an_end = estimate.abs() > 1 - noise
    groups = torch.stack([at_an_end, ~at_an_end], 1)
    below = (x - estimate - _HALF_LEVEL).masked_fill(x < _HALF_LEVEL - 1, -math.inf)
    above = (x - estimate + _HALF_LEVEL).masked_fill(x > 1 - _HALF_LEVEL, math.inf)
    is_inner, nats = x.abs() < 1 - _HALF_LEVEL, []
    for spread in _SPREADS:
        # σ(b) − σ(a) = σ(b)·σ(−a)·(1 − e^(a − b)), which loses no digits in the tails.
        log_mass = logsigmoid(above / spread) + logsigmoid(-below / spread)
        log_mass += is_inner * math.log(-math.expm1(-2 * _HALF_LEVEL / spread))
        nats.append(-(groups * log_mass[:, None]).sum(2))
    return torch.stack(nats, 2)


def _with_fitted_spreads(nats: Tensor) -> Tensor:
    """Each image's nats under the best spreads, plus its share of the price of choosing them.

    The images are coded together under an even mixture of the spreads. That mixture is fixed
    beforehand, so the fit cannot void the bound.
    """
    totals = nats.sum(0)
    mixture = math.log(len(_SPREADS)) - (-totals).logsumexp(1)
    least, best = totals.min(1)
    return nats[:, [0, 1], best].sum(1) + (mixture - least).sum() / len(nats)
