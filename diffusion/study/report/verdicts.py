"""What the scores say of each pair of arms."""

from dataclasses import dataclass
from statistics import fmean

import numpy as np
from scipy.special import expit

from diffusion.metrics.comparison import Comparison, Interval, compare_arms, compare_measures
from diffusion.study.report.results import Results

_MOST_EXTRA_COPIES = 0.1


@dataclass(frozen=True)
class Verdict:
    """`copier` is an arm that led, but whose lead could come from copying more."""

    arm: str
    ratio: Comparison
    copier: str | None = None

    @property
    def against(self) -> str:
        return self.ratio["against"]

    @property
    def words(self) -> str:
        return "undecided" if self.copier else self.ratio["verdict"]

    @property
    def winner(self) -> str | None:
        return next((n for n in (self.arm, self.against) if self.words == f"{n} is better"), None)


def verdicts(results: Results) -> list[Verdict]:
    distances = {
        arm: np.transpose([results.values(arm, "frechet", judge) for judge in results.voters])
        for arm in results.names
    }
    found = compare_arms(
        distances,
        against=results.pairs,
        equivalent_within=results.margin,
        judges=results.voters,
        paired=results.is_paired,
        shared_trainings=results.trainings,
    )
    return [_unless_copying(Verdict(arm, ratio), results) for arm, ratio in found.items()]


def _unless_copying(verdict: Verdict, results: Results) -> Verdict:
    """Copies in a share c of the samples lower a Fréchet distance by at most about (1 − c)²."""
    if not (winner := verdict.winner):
        return verdict
    loser = verdict.against if winner == verdict.arm else verdict.arm
    by_winner, by_loser = (fmean(results.values(arm, "copied") or [0]) for arm in (winner, loser))
    low, high = verdict.ratio["low"] or 1, verdict.ratio["high"] or 1
    least_lead = high if winner == verdict.arm else 1 / low
    is_explained = least_lead * (1 - by_loser) ** 2 >= (1 - by_winner) ** 2
    if by_winner > by_loser and (is_explained or by_winner - by_loser > _MOST_EXTRA_COPIES):
        return Verdict(verdict.arm, verdict.ratio, winner)
    return verdict


def likelihood_ratios(results: Results, measure: str) -> dict[str, Interval]:
    """For each pair of arms whose likelihoods were measured on the same images."""
    values = {arm: got for arm in results.arms if (got := results.values(arm, measure))}
    images = {name: arm.levels or arm.score.likelihood_images for name, arm in results.arms.items()}
    pairs = {
        arm: other
        for arm, other in results.pairs.items()
        if arm in values and other in values and images[arm] == images[other]
    }
    if not pairs:
        return {}
    return {arm: ratio for arm, (ratio,) in compare_measures(values, against=pairs).items()}


@dataclass(frozen=True)
class DenoisingRatios:
    """An arm's held-out error over the other's, at each log-SNR and summed over all of them."""

    log_snrs: list[int]
    each: list[Interval]
    total: Interval


def denoising_ratios(results: Results) -> dict[str, DenoisingRatios]:
    """At the levels that all the compared arms were trained on."""
    curves = {arm: list(map(dict, results.values(arm, "denoising"))) for arm in results.arms}
    pairs = {
        arm: other
        for arm, other in results.pairs.items()
        if all(curves.get(name) and curves[name][0] for name in (arm, other))
        and not any({arm, other} <= set(group) for group in results.trainings)
    }
    arms = [arm for arm in curves if arm in {*pairs, *pairs.values()}]
    if not arms or not (levels := sorted(set.intersection(*(set(curves[a][0]) for a in arms)))):
        return {}
    errors = {
        arm: np.array([[run[level] for level in levels] for run in curves[arm]]) for arm in arms
    }
    with_totals = {arm: np.c_[rows, rows @ expit(levels)] for arm, rows in errors.items()}
    found = compare_measures(with_totals, against=pairs)
    return {arm: DenoisingRatios(levels, each, total) for arm, (*each, total) in found.items()}
