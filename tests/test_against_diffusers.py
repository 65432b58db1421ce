"""The same inputs through `diffusers`. docs/schedules-and-samplers.md lists where we differ."""

import json
import math

import pytest
import torch

from diffusion.cli import main
from diffusion.sampling import make_grid, walk
from diffusion.schedules import make_beta_schedule, make_schedule
from tests.helpers import GAUSSIAN_SCHEDULES, gaussian_denoiser

NAMES = {"linear": "linear", "cosine": "squaredcos_cap_v2"}
DENOISE = gaussian_denoiser(0.3, 0.9)


@pytest.fixture(scope="module")
def diffusers():
    import diffusers

    return diffusers


class SharedNoise:
    """Stands in for a batch's noise and for its path, and draws as `diffusers` does."""

    def __init__(self):
        self.generator, self.path = torch.Generator().manual_seed(0), self

    def rise(self, low, high, shape, dtype):
        return torch.randn(2, *shape, generator=self.generator)


def assert_same_path(scheduler, name, sampler, clamp, steps, **options):
    every = make_grid(make_schedule(name)).levels[::-1]
    levels = [every[t] for t in scheduler.timesteps]
    x = torch.randn(2, 1, 4, 4)
    ours = list(walk(DENOISE, x, levels, SharedNoise(), sampler, clamp))[1 : steps + 1]
    generator = SharedNoise().generator
    for t, level, wanted in zip(scheduler.timesteps, levels, ours, strict=False):
        eps = (x - level.signal * DENOISE(x, level)) / level.noise
        x = scheduler.step(eps, t, x, generator=generator, **options).prev_sample
        assert torch.allclose(x, wanted, atol=2e-3)


@pytest.mark.parametrize("name", NAMES)
def test_tables(diffusers, name):
    theirs = diffusers.DDPMScheduler(beta_schedule=NAMES[name]).betas
    assert torch.allclose(make_beta_schedule(name, 1000).float(), theirs, rtol=1e-5, atol=0)


@pytest.mark.parametrize("name", ["linear", "scaled_linear"])
@pytest.mark.parametrize("ends_at_zero", [False, True])
def test_tables_with_options(diffusers, name, ends_at_zero):
    ends = {"beta_start": 0.00085, "beta_end": 0.012}
    theirs = diffusers.DDPMScheduler(
        beta_schedule=name, rescale_betas_zero_snr=ends_at_zero, **ends
    )
    ours = make_beta_schedule(name, 1000, zero_terminal_snr=ends_at_zero, **ends)
    assert torch.allclose(ours.float(), theirs.betas, rtol=2e-3, atol=0)
    assert torch.allclose((1 - ours).cumprod(0).float(), theirs.alphas_cumprod, atol=2e-6)


@pytest.mark.parametrize("their_shift", [1, 3])
def test_flow_matching(diffusers, their_shift):
    """Euler's method on the straight line is DDIM."""
    schedule = make_schedule("flow", shift=-2 * math.log(their_shift))
    scheduler = diffusers.FlowMatchEulerDiscreteScheduler(shift=their_shift)
    levels = make_grid(schedule).levels
    assert [level.noise for level in levels] == pytest.approx(scheduler.sigmas.tolist(), abs=1e-5)

    scheduler.set_timesteps(sigmas=schedule.grid_times(20).tolist())
    levels, x = make_grid(schedule, 20).levels, torch.randn(2, 1, 4, 4)
    ours = list(walk(DENOISE, x, levels, SharedNoise(), "ddim", False))[-1]
    for t, level in zip(scheduler.timesteps, levels, strict=True):
        x0 = DENOISE(x, level)
        x = scheduler.step((x - level.signal * x0) / level.noise - x0, t, x).prev_sample
    assert torch.allclose(x, ours, atol=1e-4)


@pytest.mark.parametrize(
    "choice",
    [
        *GAUSSIAN_SCHEDULES,
        {"name": "laplace", "mean": -1, "scale": 0.5},
        {"name": "normal", "mean": -1, "chain": "linear"},
        {"name": "flow", "times": "logit_normal", "mean": 0.5},
        {"name": "linear", "zero_terminal_snr": True, "shift": 0.5},
    ],
    ids=str,
)
def test_a_schedule_is_taken_home(diffusers, choice, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("diffusion.cli.commands.dedicate_process", lambda: None)
    main(["scheduler", json.dumps(choice), "-T", "1000", "--shift=-1", "-o", "scheduler"])
    _, _, *lines = capsys.readouterr().out.splitlines()
    schedule = make_schedule(choice, 1000, -1)

    kind = json.loads((tmp_path / "scheduler/scheduler_config.json").read_bytes())["_class_name"]
    theirs = getattr(diffusers, kind).from_pretrained("scheduler")
    if "Flow" in kind:
        noise = schedule.marginal(schedule.grid_times(1000))[1]
        assert torch.allclose(theirs.sigmas, noise.float(), atol=1e-5)
    else:
        assert torch.allclose(theirs.alphas_cumprod, schedule.alpha_bar.float(), atol=2e-5)
        x = torch.randn(1, 8)
        for t in theirs.timesteps:
            x = theirs.step(torch.zeros_like(x), t, x).prev_sample
        assert x.isfinite().all()

    exec("\n".join(map(str.strip, lines)).replace(" 96\n", " 100_000\n"), drawn := {})
    shares = torch.linspace(0.05, 0.95, 10).double()
    wanted = schedule.log_snr(schedule.training_times(1 - shares))
    assert torch.allclose(drawn["log_snr"].double().quantile(shares), wanted, atol=0.12)
    if "Flow" in kind:
        levels = -2 * (drawn["timesteps"] / 1000).logit()
    else:
        levels = theirs.alphas_cumprod[drawn["timesteps"]].logit()
    assert torch.allclose(levels.double().quantile(shares), wanted, atol=0.12)


@pytest.mark.parametrize("name", NAMES)
def test_ancestral(diffusers, name):
    scheduler = diffusers.DDPMScheduler(beta_schedule=NAMES[name])
    assert_same_path(scheduler, name, "ancestral", True, 999)


@pytest.mark.parametrize("name", NAMES)
def test_ddim(diffusers, name):
    scheduler = diffusers.DDIMScheduler(beta_schedule=NAMES[name])
    scheduler.set_timesteps(20)
    assert_same_path(scheduler, name, "ddim", True, 19, use_clipped_model_output=True)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("sampler", "algorithm"), [("dpmpp_2m", "dpmsolver++"), ("dpmpp_2m_sde", "sde-dpmsolver++")]
)
def test_dpm_solver(diffusers, name, sampler, algorithm):
    scheduler = diffusers.DPMSolverMultistepScheduler(
        beta_schedule=NAMES[name], algorithm_type=algorithm, timestep_spacing="leading"
    )
    scheduler.set_timesteps(20)
    # The very last jump is left out: there we limit the extrapolation.
    assert_same_path(scheduler, name, sampler, False, 18)
