"""Simulate studies whose truth is known, and count how often every interval holds it.

Each simulated study is one column of the arrays, which `compare_measures` treats by itself, just
as `compare_arms` treats the judges' combined distance.
"""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.special import stdtrit

from diffusion.core.files import write_json
from diffusion.metrics.comparison import compare_measures
from diffusion.metrics.intervals import Array

FOLDER = Path(__file__).parent
ARMS, SEEDS, STUDIES = (2, 3, 5, 10), (2, 3, 4, 6, 8, 12), 20_000
SPREAD = 0.11


@dataclass(frozen=True)
class World:
    """How luck falls. `spreads` gives each of so many arms' spread, as a multiple of `SPREAD`.

    Arms of one training are correlated by `correlation`. Arm i has the training i % `trainings`.
    """

    spreads: Callable[[int], Array] = np.ones
    correlation: float = 0.0
    trainings: int = 1
    declared: bool = False
    luck: str = "normal"
    static_arm: bool = False
    unequal_sets: bool = False


def _one_arm(index: int, times: float) -> Callable[[int], Array]:
    return lambda arms: np.where(np.arange(arms) == index % arms, times, 1.0)


def _rising(times: float) -> Callable[[int], Array]:
    return lambda arms: times ** np.linspace(0, 1, arms)


WORLDS = {
    "equal spreads": World(),
    "weak pairing": World(correlation=0.3),
    "strong pairing": World(correlation=0.99),
    "spreads from 1 to 4": World(_rising(4)),
    "one arm 3 times as wide": World(_one_arm(-1, 3)),
    "one arm 10 times as wide": World(_one_arm(-1, 10)),
    "first arm 3 times as wide": World(_one_arm(0, 3)),
    "first arm a third as wide": World(_one_arm(0, 1 / 3)),
    "a static arm": World(_one_arm(-1, 0.1), static_arm=True),
    "two trainings, declared": World(correlation=0.9, trainings=2, declared=True),
    "two trainings, undeclared": World(correlation=0.9, trainings=2),
    "five trainings, declared": World(correlation=0.5, trainings=5, declared=True),
    "real luck": World(luck="real"),
    "real luck, spreads from 1 to 2": World(_rising(2), luck="real"),
    "skewed luck, spreads from 1 to 2": World(_rising(2), luck="skewed"),
    "unequal sets, spreads from 1 to 3": World(_rising(3), unequal_sets=True),
}


def draw_luck(kind: str, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """Of mean 0 and variance 1. `skewed` has a skewness of 1."""
    if kind == "real":
        residuals = np.array(json.loads((FOLDER / "luck.json").read_bytes())["residuals"])
        return np.asarray(rng.choice((residuals - residuals.mean()) / residuals.std(), shape))
    return rng.gamma(4, 0.5, shape) - 2 if kind == "skewed" else rng.normal(size=shape)


def simulate(world: World, arms: int, seeds: int, studies: int, ratio: float = 1.0) -> Array:
    """The logs of each interval's ends over the truth, of shape (2, arms − 1, studies)."""
    rng = np.random.default_rng([arms, seeds])
    own, shared = draw_luck(world.luck, (2, arms, max(SEEDS), studies), rng)
    training = np.arange(arms) % world.trainings
    luck = math.sqrt(1 - world.correlation) * own + math.sqrt(world.correlation) * shared[training]
    truth = np.array([1.0] + [ratio] * (arms - 1))
    truth[-1] *= 100 if world.static_arm else 1
    values = truth[:, None, None] * np.exp(SPREAD * world.spreads(arms)[:, None, None] * luck)
    counts = [max(SEEDS) if world.unequal_sets and i % 2 == 0 else seeds for i in range(arms)]
    groups = [[str(i) for i in np.flatnonzero(training == t)] for t in range(world.trainings)]
    found = compare_measures(
        {str(i): values[i, :count] for i, count in enumerate(counts)},
        paired=not world.unequal_sets,
        shared_trainings=groups if world.declared else (),
    )
    ends = np.array([[(r["low"], r["high"]) for r in ratios] for ratios in found.values()])
    return np.asarray(np.log(ends.transpose(2, 0, 1) / truth[1:, None]))


def coverage(world: World, arms: int, seeds: int, studies: int = STUDIES) -> float:
    low, high = simulate(world, arms, seeds, studies)
    return float(((low <= 0) & (high >= 0)).all(0).mean())


def power(ratio: float, judges_correlation: float = 1.0, studies: int = 5 * STUDIES) -> float:
    """How often six unpaired seeds find the gap, when each of two judges has the `SPREAD`."""
    combined = math.sqrt((1 + judges_correlation) / 2)
    world = World(lambda arms: np.full(arms, combined))
    low, high = simulate(world, 2, 6, studies, ratio) + math.log(ratio)
    return float((low > 0 if ratio > 1 else high < 0).mean())


def width(correlation: float, seeds: int = 8, studies: int = STUDIES) -> float:
    """Two arms' mean half-width, over that expected of the paired t interval."""
    low, high = simulate(World(correlation=correlation), 2, seeds, studies)
    std_bias = math.sqrt(2 / (seeds - 1)) * math.gamma(seeds / 2) / math.gamma((seeds - 1) / 2)
    error = std_bias * SPREAD * math.sqrt(2 * (1 - correlation) / seeds)
    return float((high - low).mean() / 2 / (stdtrit(seeds - 1, 0.975) * error))


def main() -> None:
    table = {
        name: {
            f"{arms} arms": {f"{seeds} seeds": coverage(world, arms, seeds) for seeds in SEEDS}
            for arms in ARMS
        }
        for name, world in WORLDS.items()
    }
    results = {
        "studies_a_cell": STUDIES,
        "coverage": table,
        "power": {
            f"judges correlated by {judges}": {str(r): power(r, judges) for r in (0.75, 1.25)}
            for judges in (1.0, 0.7)
        },
        "width_over_paired_t": {str(c): round(width(c), 3) for c in (0, 0.15, 0.3, 0.5, 0.99)},
    }
    write_json(FOLDER / "results/coverage.json", results)


if __name__ == "__main__":
    main()
