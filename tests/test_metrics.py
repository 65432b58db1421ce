import numpy as np
import pytest
import torch
from pytest import approx

from diffusion.core.errors import StudyError
from diffusion.metrics import frechet_distance, kernel_distance, precision_recall
from diffusion.sources.pixels import quantised, to_uint8, to_unit_range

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


def test_frechet_with_more_features_than_samples(rng):
    x, y = rng.standard_normal((2, 40, 6))
    wide = np.linalg.qr(rng.standard_normal((3000, 6)))[0].T
    assert frechet_distance(x @ wide, y @ wide) == approx(frechet_distance(x, y))
