import math
from itertools import pairwise
from types import SimpleNamespace

import pytest
import torch
from pytest import approx

from diffusion.core.errors import StudyError
from diffusion.core.randomness import BrownianPath, SampleNoise, batch_ranges
from diffusion.gaussian import Denoiser
from diffusion.sampling import SAMPLERS, generate, make_grid, sample, walk
from diffusion.sampling.loop import last, starting_noise
from diffusion.sampling.steps import DETERMINISTIC, steps_within
from diffusion.schedules import Level, make_schedule
from diffusion.settings import SampleSettings
from tests.helpers import GAUSSIAN_SCHEDULES, gaussian_denoiser, tiny_model

MEAN, STD = 0.3, 0.5
EXACT = gaussian_denoiser(MEAN, STD)


class NoNoise:
    path = SimpleNamespace(rise=lambda low, high, shape, dtype: torch.zeros(shape))


def one_step(levels, sampler, clamp):
    """From x = 1, with a network that predicts no noise."""
    denoise = Denoiser(lambda x, _: torch.zeros_like(x), "eps", make_schedule("cosine"))
    return list(walk(denoise, torch.ones(1).double(), levels, NoNoise, sampler, clamp))[1].item()


def flow_error(levels, sampler):
    """The ODE of Gaussian data keeps each point's z-score, so its solution is known."""
    z = torch.linspace(-2, 2, 9).double()

    def solution(level):
        return level.signal * MEAN + math.hypot(level.signal * STD, level.noise) * z

    end = list(walk(EXACT, solution(levels[0]), levels, NoNoise, sampler, clamp=False))[-2]
    return (end - solution(levels[-1]) / levels[-1].scale).abs().max().item()


@pytest.mark.parametrize("sampler", SAMPLERS)
@pytest.mark.parametrize("name", GAUSSIAN_SCHEDULES)
def test_every_pair_recovers_a_gaussian(name, sampler):
    x = sample(EXACT, (32, 512), make_grid(make_schedule(name)), sampler, clamp=False)
    assert x.mean().item() == approx(MEAN, abs=0.015)
    assert x.var().item() == approx(STD**2, rel=0.05)


@pytest.mark.parametrize("spacing", ["karras", "ve", "linear"])
def test_another_grid_serves_as_well(spacing):
    grid = make_grid(make_schedule("cosine"), 50, spacing)
    x = sample(EXACT, (32, 512), grid, "dpmpp_2m", clamp=False)
    assert grid.levels != make_grid(make_schedule("cosine"), 50).levels
    assert (x.mean().item(), x.std().item()) == approx((MEAN, STD), abs=0.015)


@pytest.mark.parametrize(("sampler", "order"), [("ddim", 1), ("dpmpp_2m", 2), ("ode", 2)])
@pytest.mark.parametrize("name", ["ve", "vp", "subvp"])
def test_ode_solvers_converge_at_their_order(name, sampler, order):
    def error(steps):
        levels = make_grid(make_schedule(name), steps, "karras").levels
        return flow_error(levels, sampler)

    assert math.log2(error(200) / error(400)) == approx(order, abs=0.15)


@pytest.mark.parametrize(
    ("sampler", "order"), [("ancestral", 1), ("euler_maruyama", 1), ("dpmpp_2m_sde", 2)]
)
def test_sde_solvers_converge_in_variance_at_their_order(sampler, order):
    class UnitPath:
        """Each draw excites a coordinate of its own, so that their squares sum to the variance."""

        drawn = 0

        def rise(self, low, high, shape, dtype):
            self.drawn += 1
            return torch.zeros(shape, dtype=dtype).index_fill(0, torch.tensor(self.drawn), 1)

    def error(steps):
        levels = [Level.from_log_snr(x) for x in torch.linspace(-6, 6, steps).double().tolist()]
        x, noise = torch.zeros(1, steps).double(), SimpleNamespace(path=UnitPath())
        x[0, 0] = math.hypot(levels[0].signal * STD, levels[0].noise)
        end = list(walk(gaussian_denoiser(0, STD), x, levels, noise, sampler, False))[-2]
        return abs(end.square().sum() - (levels[-1].signal * STD) ** 2 - levels[-1].noise ** 2)

    assert math.log2(error(400) / error(800)) == approx(order, abs=0.15)


@pytest.mark.parametrize("steps", range(10, 51))
def test_second_order_survives_cosines_last_jump(steps):
    levels = make_grid(make_schedule("cosine"), steps).levels
    assert flow_error(levels, "dpmpp_2m") <= flow_error(levels, "ddim")


def test_the_clamp_tames_cosines_first_step():
    levels = make_grid(make_schedule("cosine")).levels[:2]
    assert one_step(levels, "ancestral", clamp=True) == approx(0.033180, abs=1e-6)
    assert one_step(levels, "ancestral", clamp=False) == approx(31.6228, abs=1e-4)


def test_ddim_derives_the_noise_from_the_clamped_image():
    levels = [Level(0.5, 0.75**0.5), Level(0.8, 0.6)]
    assert one_step(levels, "ddim", clamp=True) == approx(1.146410, abs=1e-6)


def test_a_short_grid_is_walked_as_listed():
    schedule, seen = make_schedule("linear"), []
    grid, full = make_grid(schedule, 13), make_grid(schedule).levels

    def denoise(x, level):
        seen.append(level)
        return torch.full_like(x, 0.25)

    assert (sample(denoise, (2, 3), grid) == 0.25).all()
    assert seen == grid.levels
    assert [full.index(level) for level in seen] == approx(
        [i * 999 / 12 for i in range(13)], abs=0.5
    )
    assert make_grid(schedule, 1).levels == full[:1]
    for steps in (0, 1001):
        with pytest.raises(StudyError, match="steps"):
            make_grid(schedule, steps)


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_a_sample_does_not_depend_on_the_batch_size(sampler):
    grid = make_grid(make_schedule("cosine"), 40)

    def draw_batch(batch):
        noise = SampleNoise(5, batch)
        x = starting_noise(noise, (3,), grid, sampler)
        return last(walk(EXACT, x, grid.levels, noise, sampler))

    def draw(batch_size):
        return torch.cat([draw_batch(batch) for batch in batch_ranges(range(29, 36), batch_size)])

    assert torch.allclose(draw(1), draw(7), atol=1e-6) and torch.allclose(draw(3), draw(7))
    assert len(draw(7).unique(dim=0)) == 7


def log_snrs(name, steps):
    return [level.log_snr for level in make_grid(make_schedule(name), steps).levels]


def rises(points, shape, seed=0):
    """A path's rises from SNR 0 to the first log-SNR, and from each to the next."""
    path = BrownianPath(seed, range(32))
    return torch.stack([path.rise(*ends, shape) for ends in pairwise([-math.inf, *points])])


def correlation(a, b):
    return torch.corrcoef(torch.stack([a.flatten(), b.flatten()]))[0, 1].item()


def assert_white(draws):
    """Rows of 32,768 values or more, whose moments have standard errors under 0.008."""
    draws = draws.flatten(1)
    moments = draws @ draws.T / draws.shape[1]
    assert torch.allclose(moments, torch.eye(len(draws)), atol=0.035)
    assert draws.pow(4).mean().item() == approx(3, abs=0.1)


@pytest.mark.parametrize(
    "points",
    [
        log_snrs("cosine", 16),
        log_snrs("linear", 200),
        list(range(-25, 26)),
        [-25, 25],
        [-60, -25, -25 + 1e-12, -3, -3 + 1e-12, -2.4 - 4e-16, -2.4, -2.4 + 4e-16, 25, 25.001, 60],
    ],
)
def test_the_noise_of_the_steps_is_standard_normal_and_independent(points):
    assert_white(rises(points, (1024,)))


def test_a_stretch_that_is_walked_again_gets_fresh_noise():
    noise = SampleNoise(0, range(32))
    stretches = [(-4, -3), (-4, -3), (-3, -3), (-3.5, -2), (-3, -2)]
    assert_white(
        torch.stack(
            [noise.normal((1024,))] + [noise.path.rise(*ends, (1024,)) for ends in stretches]
        )
    )


@pytest.mark.parametrize(("steps", "agreement"), [((20, 16), 0.75), ((300, 1000), 0.97)])
@pytest.mark.parametrize("log_snr", [-5, -3.1, -2, 0.3])
def test_grids_follow_the_same_path(steps, agreement, log_snr):
    def motion(name, steps):
        """W at `log_snr`, summed from the rises."""
        points = [point for point in log_snrs(name, steps) if point < log_snr] + [log_snr]
        stds = torch.tensor([-math.inf, *points]).double().exp().diff().sqrt()
        return (stds.view(-1, 1, 1) * rises(points, (64,))).sum(0)

    assert correlation(motion("linear", steps[0]), motion("cosine", steps[1])) > agreement


def test_a_walk_that_starts_late_joins_the_same_path():
    late = BrownianPath(0, range(32)).rise(-2.4, 5, (8,))
    assert torch.equal(late, rises([-2.4, 5], (8,))[1])
    assert not torch.allclose(late, rises([-2.4, 5], (8,), seed=1)[1])


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_schedules_draw_the_same_samples(sampler):
    def draw(name, T):
        return sample(EXACT, (32, 64), make_grid(make_schedule(name, T)), sampler, clamp=False)

    # A corrector's noise is its own, and lasts to the end.
    least = 0.2 if sampler == "predictor_corrector" else 0.95
    assert correlation(draw("linear", 300), draw("cosine", 200)) > least
    assert correlation(draw("linear", 300), draw("ve", 150)) > least


def test_generate_follows_the_path_whatever_the_number_of_samples():
    def draw(n, **settings):
        model = tiny_model(**settings)
        model.denoiser = lambda hardware: SimpleNamespace(given=lambda *_: EXACT)
        return torch.tensor(generate(model, SampleSettings(n=n)).images).float()

    linear = draw(40, schedule="linear", T=300)
    assert correlation(linear, draw(40, schedule="cosine", T=100)) > 0.95
    assert torch.equal(linear[:3], draw(3, schedule="linear", T=300))


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_the_deterministic_samplers_are_listed(sampler):
    levels, x = make_grid(make_schedule("cosine"), 4).levels, torch.ones(1, 4)
    a, b = (last(walk(EXACT, x, levels, SampleNoise(s, range(1)), sampler)) for s in (0, 1))
    assert torch.equal(a, b) == (sampler in DETERMINISTIC)


@pytest.mark.parametrize(("steps", "most"), [(16, 32), (300, 450), (1000, 1200)])
def test_the_path_costs_few_draws_and_holds_few(steps, most, monkeypatch):
    draws, held, path = [], [], BrownianPath(0, range(1))
    monkeypatch.setattr(SampleNoise, "normal", lambda *_: draws.append(1) or torch.zeros(1, 1))
    for low, high in pairwise([-math.inf, *log_snrs("cosine", steps)]):
        path.rise(low, high, (1,))
        held.append(len(path._ahead))
    assert steps <= len(draws) <= most and max(held) <= 5


@pytest.mark.parametrize("target", ["eps", "x0", "v"])
def test_every_target_is_read_as_the_same_image(target):
    clean, eps, level = torch.randn(4).double(), torch.randn(4).double(), Level(1.0, 3.0)
    signal, noise = 1 / level.scale, 3 / level.scale
    output = {"eps": eps, "x0": clean, "v": signal * eps - noise * clean}[target]
    denoise = Denoiser(lambda *_: output, target, make_schedule("ve"))
    assert torch.allclose(denoise(clean + 3 * eps, level), clean)


@pytest.mark.parametrize("log_snr", [-30, -3, 0, 6, 9])
def test_bounded_v_keeps_the_image_within_the_range_of_pixels(log_snr):
    output, level = torch.linspace(-50, 50, 1001), Level.from_log_snr(log_snr)
    denoise = Denoiser(lambda *_: output, "bounded_v", make_schedule("ve"))
    x0 = denoise(torch.linspace(3, -3, 1001), level)
    assert x0.abs().max() <= 1 + 1e-5 and (x0.diff() <= 1e-5).all()
    assert x0[[0, 500, -1]].tolist() == pytest.approx([1, 0, -1], abs=1e-5)


@pytest.mark.parametrize("log_snr", [12, 25])
def test_faint_noise_widens_the_bound_by_its_shortfall(log_snr):
    level = Level.from_log_snr(log_snr)
    denoise = Denoiser(lambda x, _: 0 * x, "bounded_v", make_schedule("ve"))
    x0, edge = denoise(torch.tensor([3.0, 0, -3]), level), 1.01 - level.noise
    assert x0.tolist() == pytest.approx([edge, 0, -edge], abs=1e-5)


def test_bounded_v_leaves_nearly_clean_pixels_alone():
    x, output, level = torch.linspace(-0.9, 0.9, 50), torch.ones(50), Level.from_log_snr(9)
    free, bounded = (
        Denoiser(lambda *_: output, t, make_schedule("ve")) for t in ("v", "bounded_v")
    )
    assert torch.allclose(bounded(x, level), free(x, level), atol=1e-6)


def test_divergence_is_an_error():
    with pytest.raises(StudyError, match="diverged"):
        sample(lambda x, _: x * math.inf, (1, 2), make_grid(make_schedule("vp"), 3), clamp=False)


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_a_budget_of_evaluations_is_used_up(sampler):
    calls = []
    grid = make_grid(make_schedule("cosine"), steps_within(sampler, 11))
    sample(lambda x, level: calls.append(level) or EXACT(x, level), (1, 1), grid, sampler)
    assert len(calls) == 11
