"""What held-out images say of a model, without any sampling."""

import math

import torch

from diffusion.core.hardware import Hardware
from diffusion.core.randomness import SampleNoise, seeded
from diffusion.gaussian import Denoiser, footprint_of
from diffusion.metrics.likelihood import bits_per_dim, mean_and_error
from diffusion.models import ImageModel, TokenModel
from diffusion.schedules import Level
from diffusion.sources import Images
from diffusion.sources.pixels import to_unit_range
from diffusion.tokens import nll_bound

_MOST_BOUND_IMAGES, _DENOISED_IMAGES = 10_000, 256


def score_model(
    model: ImageModel, images: Images, hardware: Hardware, likelihood_images: int = 0
) -> tuple[dict[str, float], list[tuple[int, float]]]:
    """Return the likelihood's figures and, for a Gaussian model, its denoising errors."""
    hardware = model.suitable(hardware)
    exact = Hardware(hardware.device, torch.float32)
    if isinstance(model, TokenModel):
        mean, error = token_bound(model, images[:_MOST_BOUND_IMAGES], exact)
        return {"nll_bound": mean, "nll_bound_error": error}, []
    denoiser, figures = model.denoiser(exact), {}
    if likelihood_images:
        mean, error = bits_per_dim(denoiser, images[:likelihood_images], device=exact.device)
        figures = {"bits_per_dim": mean, "bits_per_dim_error": error}
    return figures, denoising_errors(denoiser, images[:_DENOISED_IMAGES], exact.device)


@torch.no_grad()
def denoising_errors(
    denoiser: Denoiser, images: Images, device: torch.device
) -> list[tuple[int, float]]:
    """The mean squared error of x̂0 at each whole log-SNR that the model was trained on.

    Every model gets the same noisy images, so these compare across arms as losses do not.
    """
    clean = to_unit_range(images).to(device)
    eps = SampleNoise(0, range(len(clean)), device).normal_like(clean)
    low, high = max(denoiser.lowest_log_snr, -10), min(denoiser.highest_log_snr, 10)
    size, errors = footprint_of(denoiser, images.shape[1:]).batch_size(len(images)), []
    for log_snr in range(math.ceil(low), math.floor(high) + 1):
        level = Level.from_log_snr(log_snr)
        estimate = torch.cat([denoiser(x, level) for x in level.noised(clean, eps).split(size)])
        errors.append((log_snr, float((estimate - clean).square().mean())))
    return errors


def token_bound(model: TokenModel, images: Images, hardware: Hardware) -> tuple[float, float]:
    """The bound on negative log-likelihood in nats an image, and its standard error."""
    network = model.frozen_network(hardware)
    batches = torch.as_tensor(images).split(model.batch_size(hardware))
    with seeded("token bound"):
        nats = [
            nll_bound(network, model.process, model.encode(batch).to(hardware.device))
            for batch in batches
        ]
    return mean_and_error(torch.cat(nats))
