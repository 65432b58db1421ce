import math

import numpy as np
import pytest
import torch
from pytest import approx

from diffusion.core.errors import StudyError
from diffusion.schedules import (
    betas_from_alpha_bar,
    make_beta_schedule,
    make_keep_schedule,
    make_schedule,
    register_schedule,
    timestep_for_snr,
)
from tests.helpers import GAUSSIAN_SCHEDULES


def alpha_bar(name, T=1000):
    return (1 - make_beta_schedule(name, T)).cumprod(0)


@pytest.mark.parametrize(
    "kind", [list, tuple, np.array, torch.tensor, lambda values: np.array(values[::-1])[::-1]]
)
def test_betas_come_from_any_row_of_alpha_bar(kind):
    assert betas_from_alpha_bar(kind([1, 0.5, 0.125, 0])).tolist() == approx([0.5, 0.75, 0.999])
    with pytest.raises(StudyError, match="2 or more values"):
        betas_from_alpha_bar(kind([[1, 0.5]]))


def test_cosine_starts_below_one():
    betas = make_beta_schedule("cosine", 250)
    assert betas.shape == (250,) and betas.dtype == torch.float64
    assert betas[0] == approx(1.942688e-4, rel=1e-6)


@pytest.mark.parametrize(
    ("name", "middle", "last_snr", "at_snr_one"),
    [("linear", 0.07858724, 4.035993e-5, 258), ("cosine", 0.49384359, 2.4287e-9, 495)],
)
def test_published_tables(name, middle, last_snr, at_snr_one):
    table = alpha_bar(name)
    assert table[499] == approx(middle, abs=1e-8)
    assert table[-1] / (1 - table[-1]) == approx(last_snr, rel=1e-4)
    assert torch.allclose(make_schedule(name).alpha_bar, table, rtol=1e-10, atol=0)
    assert timestep_for_snr(table, 1) == at_snr_one


def test_linear_is_scaled_with_T():
    with pytest.raises(StudyError, match="reaches 1"):
        make_beta_schedule("linear", 20)
    assert make_beta_schedule("linear", 21)[-1] == approx(0.952381, abs=1e-6)
    assert alpha_bar("linear", 100)[-1] == approx(2.03901e-5, rel=1e-5)


@pytest.mark.parametrize(
    ("T", "linear", "cosine"), [(100, 0.340, 0.070), (300, 0.330, 0.067), (1000, 0.327, 0.065)]
)
def test_share_of_steps_in_static(T, linear, cosine):
    for name, share in (("linear", linear), ("cosine", cosine)):
        assert (alpha_bar(name, T) < 0.01).double().mean() == approx(share, abs=5e-4)


def test_cosine_keeps_its_shape_across_T():
    assert torch.allclose(alpha_bar("cosine", 50)[:-1], alpha_bar("cosine")[19:-1:20], atol=1e-12)


def test_sigmoid_and_laplace_follow_their_formulas():
    def logistic(x):
        return 1 / (1 + math.exp(-x))

    wanted = (logistic(1.5) - logistic(-3)) / (logistic(3) - logistic(-3))
    assert alpha_bar("sigmoid")[249] == approx(wanted)
    assert alpha_bar("laplace")[[249, 499, 749]].tolist() == approx([2 / 3, 1 / 2, 1 / 3])


@pytest.mark.parametrize("name", GAUSSIAN_SCHEDULES)
def test_noise_rises_and_a_shift_moves_only_log_snr(name):
    plain, shifted = make_schedule(name, 300), make_schedule(name, 300, shift=-1.5)
    t = plain.step_times
    assert (plain.log_snr(t).diff() < 0).all()
    assert torch.allclose(shifted.log_snr(t), plain.log_snr(t) - 1.5)
    size = torch.add if name == "flow" else torch.hypot
    assert torch.allclose(size(*shifted.marginal(t)), size(*plain.marginal(t)), atol=1e-5)


def test_training_draws_every_step_equally():
    schedule = make_schedule("cosine", 30)
    times = schedule.training_times((torch.arange(300).double() + 0.5) / 300)
    assert (times * 30).round().long().bincount().tolist() == [0] + [10] * 30


@pytest.mark.parametrize(
    ("name", "factor", "std"),
    [("vp", 0.281183, 0.959654), ("subvp", 0.281183, 0.920936), ("ve", 1, 0.707107)],
)
def test_sde_marginals(name, factor, std):
    mean, got = make_schedule(name).marginal_prob(torch.ones(2, 1, 2, 2), torch.full((2,), 0.5))
    assert mean.flatten().tolist() == approx([factor] * 8, abs=1e-6)
    assert got.tolist() == approx([std] * 2, abs=1e-6)


@pytest.mark.parametrize(("name", "wanted"), [("linear", 0.0100), ("cosine", 0.006425)])
def test_half_precision_does_not_round_the_noise_away(name, wanted):
    schedule = make_schedule(name)
    with torch.autocast("cpu", torch.bfloat16):
        _, std = schedule.marginal_prob(torch.zeros(1).bfloat16(), schedule.step_times[:1])
    assert std.item() == approx(wanted, rel=1e-3)


@pytest.mark.parametrize("name", ["log-linear", "cosine_keep", "geometric", *GAUSSIAN_SCHEDULES])
def test_keep_probabilities_fall_from_one_to_zero(name):
    keep = make_keep_schedule(name, 300).alpha_t(torch.linspace(0, 1, 50).double())
    assert keep[0] > 0.999 and keep[-1] < 0.005 and (keep.diff() < 0).all()


def test_a_registered_schedule_is_used_and_checked():
    register_schedule("flat")(lambda T: [0.1] * T)
    register_schedule("broken")(lambda T: [1.5] * T)
    assert make_schedule("Flat", 3).alpha_bar.tolist() == approx([0.9, 0.81, 0.729])
    with pytest.raises(StudyError, match="between 0 and 1"):
        make_schedule("broken", 3)
    with pytest.raises(StudyError, match="already exists"):
        register_schedule("cosine")(lambda T: [0.1] * T)
    with pytest.raises(StudyError, match=r"unknown schedule 'cosin'.*cosine.*linear"):
        make_schedule("cosin")


@pytest.mark.parametrize("container", [list, np.array, torch.tensor])
@pytest.mark.parametrize(
    ("values", "target", "index"),
    [
        ([0.9, 0.5, 0.1], 1.0, 1),
        ([0.9, 0.5, 0.1], 4.0, 1),  # Nearer to 9 in log-SNR, but to 1 in SNR.
        ([0.75, 0.5], 2.0, 0),
        ([0.5, 0.75], 2.0, 0),
        ([1.0, 0.1, 0.5], 1e300, 2),
        ([1.0, 0.5], math.inf, 1),
        ([1.0, 1.0], 3.0, 0),
        ([0.5, 0.0], 0, 1),
    ],
)
def test_timestep_for_snr(container, values, target, index):
    result = timestep_for_snr(container(values), target)
    assert result == index and type(result) is int


def test_timestep_for_snr_matches_a_plain_search(rng):
    values = rng.random(100_000)[::-1]
    for target in rng.exponential(3, 3):
        wanted = min(range(len(values)), key=lambda i: abs(values[i] / (1 - values[i]) - target))
        assert timestep_for_snr(values, target) == wanted


@pytest.mark.parametrize(
    ("values", "target", "message"),
    [
        ([], 1, "non-empty"),
        ([0.5] * 100_001, 1, "at most 100,000"),
        ([0.5, math.nan], 1, r"alpha_bar\[1\] is nan"),
        ([1.2], 1, r"must be in \[0, 1\]"),
        ([0.5], -1, "0 or more"),
        ([0.5], math.nan, "0 or more"),
    ],
)
def test_timestep_for_snr_refuses(values, target, message):
    with pytest.raises(StudyError, match=message):
        timestep_for_snr(values, target)
