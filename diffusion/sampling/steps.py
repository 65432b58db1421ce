"""The samplers: each is one step from a level of noise to the next."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from diffusion.core.randomness import SampleNoise
from diffusion.gaussian import Denoise
from diffusion.schedules import Level
from diffusion.settings import SamplerName

LANGEVIN_SNR = 0.16
MAX_REACH = 0.75


@dataclass(frozen=True)
class Move:
    """x and its x̂0 at `here`, on the way to `there`. `before` is the last step's x̂0 and level."""

    x: Tensor
    x0: Tensor
    here: Level
    there: Level
    before: tuple[Tensor, Level] | None
    denoise: Denoise
    noise: SampleNoise

    def path_noise(self) -> Tensor:
        """This step's stretch of the Brownian path, as a standard normal."""
        low, high = self.here.log_snr, self.there.log_snr
        return self.noise.path.rise(low, high, self.x.shape[1:], self.x.dtype)


Step = Callable[[Move], Tensor]


def score_from_x0(x: Tensor, x0: Tensor, level: Level) -> Tensor:
    return (level.signal * x0 - x) / level.noise**2


def forward_step(low: Level, high: Level) -> tuple[float, float]:
    """The factor on x, and the variance added, as noise rises from one level to another."""
    variance = -(high.noise**2) * math.expm1(high.log_snr - low.log_snr)
    return high.signal / low.signal, variance


def ddim(move: Move, stochastic: bool = False, x0: Tensor | None = None) -> Tensor:
    """signal·x̂0 + noise·ε̂ at the next level. The stochastic form, η = 1, is ancestral sampling.

    ε̂ is derived from x̂0, so the two agree when x̂0 has been clamped.
    """
    here, there = move.here, move.there
    gap = there.log_snr - here.log_snr
    carried = there.noise / here.noise * (math.exp(-gap / 2) if stochastic else 1)
    x0 = move.x0 if x0 is None else x0
    x = (carried * move.x).add_(x0, alpha=there.signal - carried * here.signal)
    if stochastic:
        x.add_(move.path_noise(), alpha=there.noise * math.sqrt(-math.expm1(-gap)))
    return x


def dpm_solver(move: Move, stochastic: bool = False) -> Tensor:
    """DPM-Solver++ 2M (Lu et al. 2022): DDIM, with x̂0 extrapolated to the middle of the step."""
    if move.before is None:
        return ddim(move, stochastic)
    earlier_x0, earlier = move.before
    reach = (move.there.log_snr - move.here.log_snr) / (move.here.log_snr - earlier.log_snr) / 2
    # An even grid ends with a jump in λ several times the previous jump, and would overshoot.
    return ddim(move, stochastic, torch.lerp(move.x0, earlier_x0, -min(reach, MAX_REACH)))


def euler_maruyama(move: Move) -> Tensor:
    """The reverse SDE, with its drift and diffusion integrated over the step.

    Song et al. 2021 call this reverse diffusion.
    """
    factor, variance = forward_step(move.there, move.here)
    mean = (2 - factor) * move.x + variance * score_from_x0(move.x, move.x0, move.here)
    return mean.add_(move.path_noise(), alpha=math.sqrt(variance))


def with_corrector(predictor: Step) -> Step:
    """Follow each step with a step of Langevin dynamics.

    The Langevin step's size comes from the noise level. Taking it from norms over the batch would
    make a sample depend on its neighbours.
    """

    def step(move: Move) -> Tensor:
        x, level = predictor(move), move.there
        size = 2 * (LANGEVIN_SNR * level.noise) ** 2
        x = x + size * score_from_x0(x, move.denoise(x, level), level)
        return x.add_(move.noise.normal_like(x), alpha=math.sqrt(2 * size))

    return step


def heun(move: Move) -> Tensor:
    """The probability-flow ODE in the angle atan(noise / signal), where its slope is bounded."""

    def slope(x: Tensor, x0: Tensor, level: Level) -> Tensor:
        return (level.signal / level.scale * x - level.scale * x0) / level.noise

    here, there = move.here, move.there
    turn = math.atan2(there.noise, there.signal) - math.atan2(here.noise, here.signal)
    unit, first = move.x / here.scale, slope(move.x, move.x0, here)
    guess = (unit + turn * first) * there.scale
    second = slope(guess, move.denoise(guess, there), there)
    return (unit + turn * (first + second) / 2) * there.scale


SAMPLERS: dict[SamplerName, Step] = {
    "ancestral": partial(ddim, stochastic=True),
    "ddim": ddim,
    "dpmpp_2m": dpm_solver,
    "dpmpp_2m_sde": partial(dpm_solver, stochastic=True),
    "euler_maruyama": euler_maruyama,
    "predictor_corrector": with_corrector(euler_maruyama),
    "ode": heun,
}
DETERMINISTIC: tuple[SamplerName, ...] = ("ddim", "dpmpp_2m", "ode")


def steps_within(sampler: SamplerName, evaluations: int) -> int:
    """The most levels that a sampler can visit with that many evaluations of the network."""
    return (evaluations + 1) // 2 if sampler in ("predictor_corrector", "ode") else evaluations
