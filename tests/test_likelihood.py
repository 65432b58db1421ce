import math

import numpy as np
import pytest
import torch
from pytest import approx

from diffusion.core.errors import StudyError
from diffusion.gaussian import Denoiser
from diffusion.metrics import bits_per_dim, likelihood
from diffusion.metrics.model_scores import score_model
from diffusion.schedules import make_schedule
from diffusion.sources.pixels import to_uint8, to_unit_range
from tests.helpers import GAUSSIAN_SCHEDULES, gaussian_denoiser, tiny_model

SOUND = gaussian_denoiser(0.1, 0.2)
ENTROPY = math.log2(0.2 * 127.5 * math.sqrt(2 * math.pi * math.e))
LEVELS = np.arange(256, dtype=np.uint8).reshape(-1, 1, 1, 1)


@pytest.fixture
def images():
    return to_uint8(0.1 + 0.2 * torch.randn(64, 1, 16, 16))


def exact_denoiser(values):
    """E[x0 | x] when each pixel is, by itself, one of these 8-bit values."""
    values = to_unit_range(values).flatten()

    def denoise(x, level):
        distances = (x[..., None] - level.signal * values) / level.noise
        return (-distances.square() / 2).softmax(-1) @ values

    return denoise


@pytest.mark.parametrize("value", [0, 100, 255])
@pytest.mark.parametrize("high", [0, 5.01, 18])
def test_constant_images_cost_nothing_under_their_exact_model(value, high):
    constant = np.full((8, 16, 16, 1), value, np.uint8)
    assert 0 < bits_per_dim(exact_denoiser(LEVELS[[value]]), constant, (-10, high))[0] < 0.005


def test_uniform_noise_costs_eight_bits_at_best(rng):
    noise = rng.permutation(LEVELS.repeat(16)).reshape(16, 16, 16, 1)
    mean, error = bits_per_dim(exact_denoiser(LEVELS), noise, (-15, 12))
    assert 8 - 2 * error < mean < 8.1 and error < 0.03
    for other in (gaussian_denoiser(0, 0.58), SOUND, lambda x, _: 0 * x):
        assert all(bits_per_dim(other, noise, (-15, high))[0] > 8 for high in (-5, 0, 5))


@pytest.mark.parametrize("high", [5, 12])
def test_black_or_white_pixels_cost_one_bit(high, rng):
    coins = rng.choice(np.uint8([0, 255]), (64, 16, 16, 3))
    mean, error = bits_per_dim(exact_denoiser(LEVELS[[0, 255]]), coins, (-15, high))
    assert mean == approx(1, abs=3 * error) and error < 0.01


@pytest.mark.parametrize("name", GAUSSIAN_SCHEDULES)
def test_an_exact_model_scores_the_entropy_under_every_schedule(name, images):
    def network(x, log_snr):
        signal, noise = log_snr.sigmoid().sqrt(), (-log_snr).sigmoid().sqrt()
        return 0.1 + signal * 0.04 / (signal**2 * 0.04 + noise**2) * (x - signal * 0.1)

    mean, error = bits_per_dim(Denoiser(network, "x0", make_schedule(name, 300)), images)
    # A logistic decoder is 0.02 bits from a Gaussian one.
    assert mean == approx(ENTROPY + 0.02, abs=3 * error) and error < 0.016


def test_a_range_that_starts_late_pays_for_its_prior(images):
    # z has signal² = noise² = ½: its divergence from N(0, 1) is that of N(0.1 / √2, 0.52).
    excess = (0.005 + 0.52 - 1 - math.log(0.52)) / 2 / math.log(2)
    mean, error = bits_per_dim(SOUND, images, (0, 5))
    assert mean == approx(ENTROPY + 0.02 + excess, abs=3 * error)


@pytest.mark.parametrize("high", [5.01, 8, 12])
def test_a_model_that_overshoots_at_faint_noise_is_worse(high, images):
    def overshooting(sound):
        def denoise(x, level):
            estimate = sound(x, level)
            return estimate + (level.log_snr > 3) * (estimate - x / level.signal) / 2

        return denoise

    for sound, data in [(SOUND, images), (exact_denoiser(LEVELS[:1]), 0 * images)]:
        good, bad = (bits_per_dim(d, data, (-10, high))[0] for d in (sound, overshooting(sound)))
        assert bad > good + 0.1


@pytest.mark.parametrize("estimate", [-3, -1, 0.3, 0.999])
def test_the_decoders_chances_sum_to_one(estimate):
    x = to_unit_range(LEVELS)
    nats = likelihood._decoder_nats(x, torch.full_like(x, estimate), 0.01).sum(1)
    assert (-nats).exp().sum(0).tolist() == approx([1] * nats.shape[1], abs=1e-3)


def test_fitting_the_spread_does_not_void_the_bound():
    """The chances of all one-pixel images sum to 1, though each has its own fit."""
    x = to_unit_range(LEVELS)
    nats = likelihood._decoder_nats(x, 0 * x, 0.01).double()
    singles = torch.cat([likelihood._with_fitted_spreads(image[None]) for image in nats])
    assert (-singles).exp().sum() == approx(1, abs=1e-3)


def test_the_standard_error_covers_the_luck_of_the_seed(images):
    means, errors = np.array([bits_per_dim(SOUND, images, (-10, 8), s) for s in range(8)]).T
    assert 0 < means.std() < errors.mean()


def test_the_batch_size_does_not_matter(images, monkeypatch):
    whole = bits_per_dim(SOUND, images, (-10, 5))
    monkeypatch.setattr(likelihood, "images_per_batch", lambda *_: 24)
    assert bits_per_dim(SOUND, images, (-10, 5)) == approx(whole)


def test_a_model_is_scored_over_its_own_range(images, cpu):
    model = tiny_model(size=16)
    figures, errors = score_model(model, images, cpu, 4)
    mean, error = bits_per_dim(model.denoiser(cpu), images[:4])
    assert figures == {"bits_per_dim": mean, "bits_per_dim_error": error}
    assert mean > ENTROPY and errors[0][1] > errors[-1][1]


def test_refusals(images):
    for arguments, message in [
        ((SOUND, images), "needs a log_snr_range"),
        ((SOUND, images, (5, -5)), r"must be \(low, high\)"),
        ((SOUND, images, (math.nan, 5)), r"must be \(low, high\)"),
        ((SOUND, images[:1], (-5, 5)), "at least 2 images"),
        ((SOUND, images / 255, (-5, 5)), "uint8"),
        ((lambda x, _: x * math.nan, images, (-5, 5)), "not finite"),
    ]:
        with pytest.raises(StudyError, match=message):
            bits_per_dim(*arguments)
