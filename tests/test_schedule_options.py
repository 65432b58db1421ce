"""Schedules with options, bands and flows."""

import math

import pytest
import torch
from pytest import approx

from diffusion.core.errors import StudyError
from diffusion.gaussian import Denoiser
from diffusion.gaussian.loss import loss_weight
from diffusion.models import load_model, save_model
from diffusion.sampling import SAMPLERS, make_grid, sample
from diffusion.schedules import Level, make_beta_schedule, make_schedule, register_schedule
from tests.helpers import gaussian_denoiser, tiny_model

NARROW = {"name": "normal", "mean": -1, "width": 0.8}
UNUSUAL = [
    NARROW,
    {"name": "laplace", "mean": 2, "scale": 0.3},
    {"name": "scaled_linear", "zero_terminal_snr": True},
    NARROW | {"chain": "linear"},
    {"name": "flow", "times": "logit_normal", "shift": -2},
]


def training_levels(schedule):
    return schedule.log_snr(schedule.training_times((torch.arange(9999).double() + 0.5) / 9999))


def test_options_reach_their_formulas():
    ends = make_beta_schedule("linear", 500, beta_start=0.001, beta_end=0.01)[[0, -1]]
    assert ends.tolist() == approx([0.002, 0.02])
    assert make_schedule("cosine", 300, offset=0).alpha_bar[99] == approx(0.75)
    assert make_schedule("sigmoid", start=-1, end=1, tau=0.5).alpha_bar[499] == approx(0.5)
    assert make_schedule("ve", sigma_max=80).marginal(torch.ones(1))[1] == approx(80)
    signal, _ = make_schedule("vp", beta_min=2, beta_max=2).marginal(torch.ones(1))
    assert signal == approx(math.exp(-1))


@pytest.mark.parametrize(
    ("choice", "mean", "std"),
    [
        ("normal", 2.4, 2.4),
        (NARROW, -1, 0.8),
        (NARROW | {"shift": 2}, 1, 0.8),
        ({"name": "laplace", "mean": 2, "scale": 0.3}, 2, 0.3 * 2**0.5),
        ({"name": "flow", "times": "logit_normal", "mean": 0.5, "width": 0.7}, -1, 1.4),
    ],
)
def test_training_sees_the_band(choice, mean, std):
    levels = training_levels(make_schedule(choice))
    assert (levels.mean().item(), levels.std().item()) == approx((mean, std), abs=0.01)


@pytest.mark.parametrize("sampler", SAMPLERS)
@pytest.mark.parametrize("choice", UNUSUAL, ids=lambda choice: choice["name"])
def test_the_chain_runs_from_noise_to_a_clean_image(choice, sampler):
    grid = make_grid(make_schedule(choice))
    noisy_enough = -9.9 if choice.get("chain") == "linear" else -11
    assert grid.levels[0].log_snr < noisy_enough and grid.levels[-1].log_snr > 7
    x = sample(gaussian_denoiser(0.3, 0.5), (32, 512), grid, sampler, clamp=False)
    assert x.mean().item() == approx(0.3, abs=0.015) and x.var().item() == approx(0.25, rel=0.05)


def test_a_grid_keeps_its_own_shift_and_options():
    other = {"name": "cosine", "offset": 0.1, "shift": -1}
    ours = make_grid(make_schedule("linear", 100, shift=2), 10, other)
    assert ours == make_grid(make_schedule("cosine", 100, -1, offset=0.1), 10)


def test_the_flow_target_is_noise_less_image():
    x0, eps, level = torch.randn(5), torch.randn(5), Level(0.3, 0.7)
    denoise = Denoiser(lambda x, log_snr: eps - x0, "flow", make_schedule("flow"))
    assert torch.allclose(denoise(level.noised(x0, eps), level), x0, atol=1e-6)


def test_a_weighting_takes_options_and_means_the_same_under_flow():
    log_snr = torch.linspace(-6, 6, 13)
    on_x0 = loss_weight({"name": "sigmoid", "bias": 2}, "x0", log_snr)
    assert torch.allclose(on_x0, math.exp(2) * (log_snr - 2).sigmoid())
    # On the line, an error in ε − x0 is one in x0 divided by t.
    t = (-log_snr / 2).sigmoid()
    on_flow = loss_weight({"name": "sigmoid", "bias": 2}, "flow", log_snr)
    assert torch.allclose(on_flow, on_x0 * t**2)
    assert loss_weight({"name": "min_snr", "gamma": 2}, "x0", log_snr).max() == approx(2)


def test_a_plugins_options_are_checked():
    @register_schedule("steady")
    def steady(T, beta: float = 0.1):
        return [beta] * T

    assert make_schedule("steady", 2, beta="0.5").alpha_bar.tolist() == approx([0.5, 0.25])
    with pytest.raises(StudyError, match=r"steady\.beta: should be a valid number"):
        make_schedule("steady", beta="high")
    with pytest.raises(StudyError, match=r"steady\.bet: unknown key.*beta"):
        make_schedule("steady", bet=0.5)
    register_schedule("clashing")(lambda T, shift=1: [0.1] * T)
    with pytest.raises(StudyError, match="shift is already an option"):
        make_schedule("clashing")


@pytest.mark.parametrize("choice", [*UNUSUAL, {"name": "cosine", "shift": 1}], ids=str)
def test_a_checkpoint_keeps_the_options(choice, tmp_path):
    model = tiny_model(schedule=choice, shift=-0.5)
    save_model(model, tmp_path / "model.safetensors")
    loaded = load_model(tmp_path / "model.safetensors")
    assert torch.equal(loaded.schedule.alpha_bar, model.schedule.alpha_bar)
    assert loaded.schedule.trained_range == model.schedule.trained_range


def test_a_band_on_linears_chain_samples_as_linear_and_trains_as_the_band():
    band = make_schedule(NARROW, 300, chain="linear")
    assert torch.allclose(band.alpha_bar, make_schedule("linear", 300).alpha_bar, atol=0.005)
    assert torch.allclose(training_levels(band), training_levels(make_schedule(NARROW)), atol=1e-6)
