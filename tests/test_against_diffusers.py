"""The same inputs through `diffusers`. docs/schedules-and-samplers.md lists where we differ."""

import pytest
import torch

from diffusion.sampling import make_grid, walk
from diffusion.schedules import make_beta_schedule, make_schedule
from tests.helpers import gaussian_denoiser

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
