"""The one sampling loop."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

import torch
from torch import Tensor

from diffusion.core.errors import StudyError
from diffusion.core.randomness import SampleNoise
from diffusion.gaussian import Denoise, device_of
from diffusion.sampling.grids import Grid
from diffusion.sampling.steps import DETERMINISTIC, SAMPLERS, Move, forward_step
from diffusion.schedules import Level
from diffusion.settings import SamplerName

_DECISIVE_LOG_SNR = -2.4


def starting_noise(
    noise: SampleNoise, shape: tuple[int, ...], grid: Grid, sampler: SamplerName
) -> Tensor:
    """x at the grid's first level: the path so far, W(SNR) / √SNR, at the prior's scale.

    A deterministic sampler reads the path only here. Two grids start at different SNRs, where W is
    all but unrelated, so their samples would not be paired. Such a sampler therefore reads W at a
    fixed SNR, at which the stochastic samplers settle an image's content.
    """
    log_snr = _DECISIVE_LOG_SNR if sampler in DETERMINISTIC else grid.levels[0].log_snr
    return grid.prior_std * noise.path.rise(-math.inf, log_snr, shape)


@torch.no_grad()
def walk(
    denoise: Denoise,
    x: Tensor,
    levels: Sequence[Level],
    noise: SampleNoise,
    sampler: SamplerName = "ancestral",
    clamp: bool = True,
    project: Callable[[Tensor, Level], Tensor] | None = None,
    repeats: int = 1,
) -> Iterator[Tensor]:
    """Yield x, at unit scale, at each level; and last x̂0, since the lowest level is still noisy.

    `project` corrects x after each step. With `repeats`, each step is undone by adding noise and
    taken again, which lets a projected x settle (Lugmayr et al. 2022).
    """
    if sampler not in SAMPLERS:
        raise StudyError(f"unknown sampler {sampler!r}; choose from {', '.join(SAMPLERS)}")

    def estimate(x: Tensor, level: Level) -> Tensor:
        return denoise(x, level).clamp(-1, 1) if clamp else denoise(x, level)

    before = None
    yield x / levels[0].scale
    for here, there in pairwise(levels):
        for repeat in range(repeats):
            if repeat:
                factor, variance = forward_step(there, here)
                x = factor * x + math.sqrt(variance) * noise.normal_like(x)
            move = Move(x, estimate(x, here), here, there, before, estimate, noise)
            x = SAMPLERS[sampler](move)
            if project:
                x = project(x, there)
        # After a repeat, the last x̂0 lies on another path, and cannot be extrapolated from.
        before = (move.x0, here) if repeats == 1 else None
        yield x / there.scale
    x0 = estimate(x, levels[-1])
    if not x0.isfinite().all():
        raise StudyError("sampling diverged to values that are not finite; turn the clamp on")
    yield x0


def last(states: Iterator[Tensor]) -> Tensor:
    return deque(states, maxlen=1)[0]


def sample(
    denoise: Denoise,
    shape: tuple[int, ...],
    grid: Grid,
    sampler: SamplerName = "ancestral",
    *,
    clamp: bool = True,
    seed: int = 0,
    device: torch.device | str | None = None,
) -> Tensor:
    """Draw one batch of the given shape, (N, …), from any denoiser, by default on its device."""
    noise = SampleNoise(seed, range(shape[0]), device or device_of(denoise))
    x = starting_noise(noise, shape[1:], grid, sampler)
    return last(walk(denoise, x, grid.levels, noise, sampler, clamp))
