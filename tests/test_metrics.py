import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from pytest import approx
from scipy.ndimage import gaussian_filter

from diffusion.core.errors import StudyError
from diffusion.core.randomness import SampleNoise
from diffusion.gaussian import Denoiser
from diffusion.metrics import bits_per_dim, frechet_distance, kernel_distance, precision_recall
from diffusion.metrics.judge_training import train_judge
from diffusion.metrics.likelihood import density_to_bits, log_density
from diffusion.metrics.sample_scores import score_samples
from diffusion.sampling import make_grid
from diffusion.schedules import make_schedule
from diffusion.sources.pixels import quantised, to_uint8, to_unit_range
from tests.helpers import GAUSSIAN_SCHEDULES, gaussian_denoiser

CROSS = np.array([[1, 0], [-1, 0], [0, 1], [0, -1.0]])


def test_frechet_with_singular_covariances():
    a, b = np.array([[1, 0, 0], [-1, 0, 0]]), torch.tensor([[0, 2, 3], [0, -2, 3]])
    assert frechet_distance(a, b) == approx(19)
    with pytest.raises(StudyError, match="at least 2"):
        frechet_distance(a[:1], b)


def test_frechet_with_covariances_that_do_not_commute():
    a, b = (
        CROSS * 1.5**0.5 @ np.linalg.cholesky(covariance).T
        for covariance in (np.diag([1, 4]), np.array([[2, 1], [1, 2]]))
    )
    assert frechet_distance(a, b) == approx(0.771220, abs=1e-6)


def test_frechet_takes_rows_as_samples():
    assert frechet_distance(CROSS, 2 * CROSS + (3, 4)) == approx(26.333333)


@pytest.mark.parametrize("count", [10, 500])
def test_frechet_to_itself_is_zero(count, rng):
    x = 30 * rng.standard_normal((count, 64), np.float32)
    assert 0 <= frechet_distance(x, x) <= 1e-6


@pytest.mark.parametrize("count", [200, 2000])
def test_frechet_is_biased_by_the_sample_size(count, rng):
    distances = [frechet_distance(*rng.standard_normal((2, count, 8))) for _ in range(60)]
    assert np.mean(distances) == approx(52 / count, rel=0.1)


def test_kid_is_unbiased(rng):
    # With D = 1, N(0, 1) against N(1, 1) gives 3·1² + 3·1² + 4², from the first three moments.
    x, y = rng.standard_normal((2, 20_000, 1))
    assert kernel_distance(x, y[:9000] + 1) == approx(22, rel=0.1)
    assert kernel_distance(x, y) == approx(0, abs=0.05)


def test_precision_and_recall_tell_bad_samples_from_lost_modes(rng):
    one_mode = rng.standard_normal((2000, 2))
    two_modes = rng.standard_normal((2000, 2)) + 50 * (np.arange(2000) % 2)[:, None]
    assert precision_recall(one_mode, two_modes) == approx((1, 0.5), abs=0.04)
    assert precision_recall(two_modes, one_mode) == approx((0.5, 1), abs=0.04)


def test_pixels_survive_the_round_trip():
    assert to_uint8(torch.tensor([-1.2, -1, 1, 1.2]).view(4, 1, 1, 1)).ravel().tolist() == [
        *(0, 0, 255, 255)
    ]
    levels = np.arange(256, dtype=np.uint8).reshape(1, 16, 16, 1)
    assert np.array_equal(to_uint8(to_unit_range(levels)), levels)
    assert np.array_equal(quantised(levels, 256), levels)
    assert np.array_equal(quantised(levels, 2), 255 * (levels >= 128))


def test_a_uniform_density_costs_eight_bits():
    width = 256 / 127.5
    assert density_to_bits(torch.tensor(-12 * math.log(width)), 12).item() == approx(8)


@pytest.mark.parametrize("name", GAUSSIAN_SCHEDULES)
def test_likelihood_matches_the_closed_form(name):
    x, lowest = 0.4 * torch.randn(5, 6).double(), make_grid(make_schedule(name)).levels[0].log_snr
    got = log_density(gaussian_denoiser(0, 0.4), x, (lowest, 8), SampleNoise(0, range(5)), 1e-7)
    std = math.sqrt(0.4**2 + math.exp(-8))
    assert torch.allclose(got, torch.distributions.Normal(0, std).log_prob(x).sum(1), atol=3e-3)


def test_bits_per_dim_is_a_gaussians_entropy():
    images = to_uint8(0.1 + 0.2 * torch.randn(64, 1, 16, 16))
    mean, error = bits_per_dim(gaussian_denoiser(0.1, 0.2), images, (-15, 12))
    assert error == approx(1 / math.sqrt(2 * images.size) / math.log(2), rel=0.3)
    assert mean == approx(math.log2(0.2 * 127.5 * math.sqrt(2 * math.pi * math.e)), abs=3 * error)


@pytest.mark.parametrize("kind", ["conv", "dense"])
def test_a_judge_without_labels_sees_blur_noise_and_dropped_modes(kind, mnist, cpu, rng):
    pool, labels = mnist.train_images[:4000, ::2, ::2], mnist.train_labels[:4000]
    dataset = replace(
        mnist,
        train_images=pool[:2000].copy(),
        train_labels=np.zeros(2000, int),
        held_out_images=mnist.held_out_images[::5, ::2, ::2].copy(),
        classes=np.array(["all"]),
    )
    judge, fresh = train_judge(kind, dataset, 80, cpu), pool[2000:]

    def score(images):
        return score_samples(judge, dataset, np.clip(images[:400], 0, 255).astype(np.uint8))

    real = score(fresh)
    assert real["n"] == 400 and real["frechet"] < 2 * real["floor"]
    for mild, harsh in (
        [gaussian_filter(fresh, (0, radius, radius, 0)) for radius in (0.7, 1.5)],
        [fresh + std * rng.standard_normal(fresh.shape) for std in (50, 100)],
        [fresh[labels[2000:] < kept] for kept in (5, 2)],
    ):
        assert 1.5 * real["frechet"] < score(mild)["frechet"] < score(harsh)["frechet"]


def test_bounding_costs_black_pixels_no_likelihood_under_faint_noise():
    def bits(target):
        denoise = Denoiser(lambda x, _: 0 * x, target, make_schedule("subvp"))
        return bits_per_dim(denoise, np.zeros((2, 16, 16, 1), np.uint8), (-10, 18))[0]

    assert bits("bounded_v") < bits("v")
