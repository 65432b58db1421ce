"""The noise levels that a sampler visits."""

import math
from dataclasses import dataclass

import torch

from diffusion.core.errors import StudyError
from diffusion.core.registry import Choice
from diffusion.schedules import Level, Schedule, make_schedule

KARRAS = "karras"


@dataclass(frozen=True)
class Grid:
    """Levels from the noisiest down, and the std of the noise to start from."""

    levels: list[Level]
    prior_std: float = 1.0


def make_grid(
    schedule: Schedule, steps: int | None = None, spacing: Choice | None = None, start: float = 1.0
) -> Grid:
    """`steps` levels (T by default) from the time `start` down.

    They follow the schedule's own times, or the `spacing`: `karras`, or another schedule.
    """
    steps = schedule.T if steps is None else steps
    if steps < 1:
        raise StudyError(f"steps must be 1 or more, not {steps}")
    if spacing == KARRAS:
        return _karras_grid(schedule, steps)
    if spacing is not None:
        schedule = make_schedule(spacing, schedule.T)
    signal, noise = schedule.marginal(schedule.grid_times(steps, start))
    if not (signal.min() > 0 and noise.min() > 0):
        raise StudyError("the schedule leaves no signal at all before its end; lower its βs")
    return Grid(list(map(Level, signal.tolist(), noise.tolist())), schedule.prior_std)


def _karras_grid(schedule: Schedule, steps: int) -> Grid:
    """Karras et al. 2022: even in σ^(1/7), for σ = noise / signal, and from σ = 80 at most."""
    top, bottom = (level.noise / level.signal for level in make_grid(schedule, 2).levels)
    roots = torch.linspace(min(top, 80) ** (1 / 7), bottom ** (1 / 7), steps, dtype=torch.float64)
    # λ = −2·log σ, and σ = root⁷.
    return Grid([Level.from_log_snr(-14 * math.log(root)) for root in roots.tolist()])
