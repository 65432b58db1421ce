"""Intervals for the gaps between arms' mean logs, from few seeds. docs/verdict.md has the method.

An arm is an array (seeds, columns), and each column is treated by itself. The constants were set
so that benchmarks/coverage.py keeps its coverage at the least width.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import harmonic_mean

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

Array = NDArray[np.float64]

CONFIDENCE = 0.95
_DOUBT = 2 / 3
"""The share of a correlation that is disregarded when chance could well have made it."""
_LENT, _MOST_BORROWED = 0.75, 20
"""The share of a pool's degrees of freedom that counts, and the most that a pair may borrow."""
_FAR, _WILD = 4, 5
"""An arm lends nothing if its mean is a factor `_FAR` from both of the pair's, or if its spread is
`_WILD` times the median spread."""
_TINY = 1e-100
_MOST_SEEDS = 10**9


@dataclass(frozen=True)
class Gap:
    """How well a gap is known: from the variance of one seed's difference between two arms."""

    variance: Array
    freedom: Array
    seeds: float
    confidence: float

    def half_width(self, seeds: float | None = None) -> Array:
        """Half the interval's width, with the present seeds or with `seeds` for each arm."""
        seeds = seeds or self.seeds
        freedom = self.freedom * (seeds - 1) / (self.seeds - 1)
        quantile = stdtrit(freedom, (1 + self.confidence) / 2)
        return np.asarray(quantile * np.sqrt(self.variance / seeds))

    def seeds_for(self, half_width: float, column: int) -> int:
        """The fewest seeds an arm, and no fewer than now, at which the interval is so narrow."""
        counts = range(int(self.seeds + 1e-9), _MOST_SEEDS)
        return counts.start + bisect_left(
            counts, True, key=lambda seeds: self.half_width(seeds)[column] <= half_width
        )


def gaps(
    arms: Sequence[Array], pairs: Sequence[tuple[int, int]], paired: bool, trainings: Sequence[int]
) -> list[Gap]:
    """A gap for each pair of indices, with intervals that all hold at once (Šidák).

    Every arm has two seeds or more. Arms with the same number in `trainings` share their luck.
    """
    pool = _Pool(arms, paired, np.array(trainings))
    confidence = CONFIDENCE ** (1 / len(pairs))
    return [pool.lend(_own_gap(arms[a], arms[b], paired, confidence), a, b) for a, b in pairs]


def _variance(arm: Array) -> Array:
    return np.asarray(arm.var(0, ddof=1) + _TINY)


def _freedom(variances: Array, freedoms: Array) -> Array:
    """The degrees of freedom of a sum of variances (Welch and Satterthwaite)."""
    return np.asarray(variances.sum(0) ** 2 / (variances**2 / freedoms).sum(0))


def _own_gap(arm: Array, other: Array, paired: bool, confidence: float) -> Gap:
    """Welch's interval, moved towards the paired one as far as the seeds show a correlation."""
    counts = np.array([[len(arm)], [len(other)]], float)
    seeds = harmonic_mean([len(arm), len(other)])
    parts = np.stack([_variance(arm), _variance(other)]) * seeds / counts
    variance = parts.sum(0)
    # Few seeds that happen to agree must not pass for a well-known arm, so Welch's degrees of
    # freedom are capped at their value for equal spreads, and then lowered by 1.
    freedom = np.minimum(_freedom(parts, counts - 1), _freedom(1 / counts, counts - 1))
    freedom = np.maximum(freedom - 1, counts.min() - 1)
    if paired:
        correlation = 1 - _variance(arm - other) / variance
        # The likelihood of no correlation, over the likelihood of the correlation seen.
        chance = np.maximum(1 - correlation**2, 0) ** ((seeds - 1) / 2)
        variance = variance * (1 - correlation * (1 - _DOUBT * chance))
        freedom = seeds - 1 + chance * (freedom - seeds + 1)
    return Gap(variance, freedom, seeds, confidence)


class _Pool:
    """What a study's other arms tell about the spread of a pair."""

    def __init__(self, arms: Sequence[Array], paired: bool, trainings: NDArray[np.int_]) -> None:
        self.trainings = trainings
        self.means = np.stack([arm.mean(0) for arm in arms])
        self.variances = np.stack([_variance(arm) for arm in arms])
        self.freedoms = np.array([[len(arm) - 1.0] for arm in arms])
        if paired:
            stacked = np.stack(arms, 1)
            self.differences = np.stack([_variance(stacked - arm[:, None]) for arm in arms])
        else:
            others = 1 - np.eye(len(arms))[..., None]
            self.differences = (self.variances + self.variances[:, None]) * others
        self.steady = self.variances <= _WILD**2 * np.median(self.variances, 0)

    def lenders(self, a: int, b: int) -> NDArray[np.bool_]:
        """A mask (arms, columns) with one sound arm from each training other than the pair's."""
        distance = np.minimum(abs(self.means - self.means[a]), abs(self.means - self.means[b]))
        sound = self.steady & (distance <= np.log(_FAR))
        sound[np.isin(self.trainings, self.trainings[[a, b]])] = False
        for arm, training in enumerate(self.trainings):
            sound[arm] &= ~sound[:arm][self.trainings[:arm] == training].any(0)
        return np.asarray(sound)

    def lend(self, own: Gap, a: int, b: int) -> Gap:
        """Add degrees of freedom. The pool may raise the pair's variance, but never lower it."""
        members = self.lenders(a, b)
        alone = ~members.any(0)
        members[[a, b]] = True
        count = members.sum(0)
        rows = np.einsum("ijc,jc->ic", self.differences, members) / (count - 1)
        pooled = (rows * members).sum(0) / count + _TINY
        # The arm compared against counts apart, since its luck enters many comparisons.
        shortfall = np.maximum(np.maximum(pooled, rows[b]) - own.variance, 0)
        variance = own.variance + shortfall * _MOST_BORROWED / (_MOST_BORROWED + own.freedom)
        spare = _LENT * _freedom(self.variances * members, self.freedoms) - own.freedom
        borrowed = spare.clip(0, _MOST_BORROWED) * pooled / np.maximum(variance, pooled)
        shared = replace(own, variance=variance, freedom=own.freedom + borrowed)
        if self.trainings[a] == self.trainings[b]:
            # Training's luck cancels within this pair, so the pool may overstate its spread.
            alone |= own.half_width() < shared.half_width()
        return replace(
            own,
            variance=np.where(alone, own.variance, shared.variance),
            freedom=np.where(alone, own.freedom, shared.freedom),
        )
