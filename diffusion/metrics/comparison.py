"""Ratios between arms, with 95% intervals over seeds, and the verdict that they support."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TypedDict

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from diffusion.core.errors import StudyError
from diffusion.metrics.intervals import CONFIDENCE, Array, Gap, gaps

MAX_ARMS = 300
_ZERO = 1e-3
"""A zero has no log, and counts as this share of the least positive value in its column."""
_MAX_LOG = 700


class Interval(TypedDict):
    """One seed gives a mean, and None for both ends."""

    mean: float
    low: float | None
    high: float | None


class Comparison(Interval):
    """An arm's distance over that of `against`, with the judges combined, and by each judge.

    An undecided verdict from two seeds or more has `seeds_needed`: the total for each arm that
    narrows the interval to the margin on either side. If the interval is that narrow already, the
    aim is half the margin, where no verdict can be undecided.
    """

    verdict: str
    against: str
    judges: dict[str, Interval]
    seeds_needed: int | None


def compare_arms(
    distances: Mapping[str, ArrayLike],
    *,
    against: Mapping[str, str] | None = None,
    equivalent_within: float = 0.1,
    judges: Sequence[str] | None = None,
    paired: bool = True,
    shared_trainings: Iterable[Iterable[str]] = (),
) -> dict[str, Comparison]:
    """Compare each arm but the first with the first, or each key of `against` with its value.

    An arm is an array (seeds, judges). With `paired`, row i is the same seed in every arm; without,
    arms may differ in length. `shared_trainings` lists groups of arms that sample the same models.
    All the intervals hold at once, 95 times in 100.
    """
    if not 0 < equivalent_within < math.inf:
        raise StudyError(f"equivalent_within must be above 0, not {equivalent_within}")
    margin, logs = math.log1p(equivalent_within), _logs(distances, paired)
    count = next(iter(logs.values())).shape[1]
    names = [f"judge {i + 1}" for i in range(count)] if judges is None else list(judges)
    if not len(names) == len(set(names)) == count:
        raise StudyError(f"the distances are from {count} judges, but their names are {names}")
    logs = {arm: np.column_stack([values.mean(1), values]) for arm, values in logs.items()}
    pairs = _pairs(logs, against)
    found = _gaps(logs, pairs, paired, shared_trainings)
    comparisons: dict[str, Comparison] = {}
    for arm, other in pairs.items():
        gap = found.get(arm)
        combined, *each = _ratios(logs[arm], logs[other], gap)
        by_judge = dict(zip(names, each, strict=True))
        verdict = _verdict(combined, by_judge, arm, other, margin)
        comparisons[arm] = {
            **combined,
            "verdict": verdict,
            "against": other,
            "judges": by_judge,
            "seeds_needed": _seeds_needed(gap, margin) if gap and verdict == "undecided" else None,
        }
    return comparisons


def compare_measures(
    values: Mapping[str, ArrayLike],
    *,
    against: Mapping[str, str] | None = None,
    paired: bool = True,
    shared_trainings: Iterable[Iterable[str]] = (),
) -> dict[str, list[Interval]]:
    """As `compare_arms`, for arrays (seeds, measures) of any positive measures: a ratio for each.

    A measure's intervals hold for all the pairs at once, but each measure stands by itself.
    """
    logs = _logs(values, paired)
    pairs = _pairs(logs, against)
    found = _gaps(logs, pairs, paired, shared_trainings)
    return {arm: _ratios(logs[arm], logs[other], found.get(arm)) for arm, other in pairs.items()}


def mean_interval(values: ArrayLike) -> Interval:
    """The mean of one arm's values, one a seed, with Student's 95% interval."""
    numbers = _numbers(values, "the values")
    if numbers.ndim != 1:
        raise StudyError(f"a mean needs one value a seed, not the shape {numbers.shape}")
    mean, seeds = float(numbers.mean()), len(numbers)
    if seeds == 1:
        return {"mean": mean, "low": None, "high": None}
    half = float(stdtrit(seeds - 1, (1 + CONFIDENCE) / 2) * numbers.std(ddof=1) / math.sqrt(seeds))
    return {"mean": mean, "low": mean - half, "high": mean + half}


def _verdict(
    combined: Interval, by_judge: Mapping[str, Interval], arm: str, other: str, margin: float
) -> str:
    def finding(ratio: Interval) -> str:
        if ratio["low"] is None or ratio["high"] is None:
            return "undecided"
        low, high = math.log(ratio["low"]), math.log(ratio["high"])
        # A gap that is certain but within the margin is one that the user does not care about.
        if -margin <= low and high <= margin:
            return "equivalent"
        if high < 0:
            return f"{arm} is better"
        return f"{other} is better" if low > 0 else "undecided"

    findings = {judge: finding(ratio) for judge, ratio in by_judge.items()}
    wins = {judge: found for judge, found in findings.items() if found.endswith(" is better")}
    if len(set(wins.values())) > 1:
        views = "; ".join(f"{found} by {judge}" for judge, found in wins.items())
        return f"the judges disagree: {views}"
    return finding(combined)


def _seeds_needed(gap: Gap, margin: float) -> int:
    return gap.seeds_for(margin if gap.half_width()[0] > margin else margin / 2, column=0)


def _ratios(arm: Array, other: Array, gap: Gap | None) -> list[Interval]:
    def ratios(logs: Array) -> list[float]:
        return [math.exp(log) for log in logs.clip(-_MAX_LOG, _MAX_LOG)]

    means = arm.mean(0) - other.mean(0)
    if gap is None:
        return [{"mean": mean, "low": None, "high": None} for mean in ratios(means)]
    half = gap.half_width()
    ends = zip(ratios(means), ratios(means - half), ratios(means + half), strict=True)
    return [{"mean": mean, "low": low, "high": high} for mean, low, high in ends]


def _gaps(
    logs: Mapping[str, Array],
    pairs: Mapping[str, str],
    paired: bool,
    groups: Iterable[Iterable[str]],
) -> dict[str, Gap]:
    """The gap of each pair whose arms both have two seeds or more."""
    training = {arm: number for number, arm in enumerate(logs)}
    for number, group in enumerate(groups, len(logs)):
        for arm in _known(group, logs):
            if training[arm] >= len(logs):
                raise StudyError(f"the arm {arm!r} is listed twice in shared_trainings")
            training[arm] = number
    arms = [arm for arm, values in logs.items() if len(values) > 1]
    usable = [arm for arm, other in pairs.items() if arm in arms and other in arms]
    if not usable:
        return {}
    indices = [(arms.index(arm), arms.index(pairs[arm])) for arm in usable]
    found = gaps([logs[arm] for arm in arms], indices, paired, [training[arm] for arm in arms])
    return dict(zip(usable, found, strict=True))


def _pairs(logs: Mapping[str, Array], against: Mapping[str, str] | None) -> Mapping[str, str]:
    if against is None:
        first, *others = logs
        return dict.fromkeys(others, first)
    for arm, other in against.items():
        _known([arm, other], logs)
        if arm == other:
            raise StudyError(f"the arm {arm!r} cannot be compared with itself")
    return against


def _known(arms: Iterable[str], logs: Mapping[str, Array]) -> list[str]:
    arms = list(arms)
    for arm in arms:
        if arm not in logs:
            raise StudyError(f"unknown arm {arm!r}; choose from {', '.join(map(str, logs))}")
    return arms


def _logs(values: Mapping[str, ArrayLike], paired: bool) -> dict[str, Array]:
    if not isinstance(values, Mapping) or not 1 <= len(values) <= MAX_ARMS:
        raise StudyError(f"a comparison takes a mapping of 1 to {MAX_ARMS} arms to their values")
    arms = {arm: _numbers(rows, f"the values of {arm!r}") for arm, rows in values.items()}
    for arm, rows in arms.items():
        if rows.ndim not in (1, 2):
            raise StudyError(f"{arm!r} must have the shape (seeds, judges), not {rows.shape}")
        if rows.min() < 0:
            raise StudyError(f"{arm!r} has the value {rows.min():g}, and a ratio needs 0 or more")
    arms = {arm: rows.reshape(len(rows), -1) for arm, rows in arms.items()}
    (first, model), *others = arms.items()
    for arm, rows in others:
        shapes = f"{first!r} has the shape {model.shape} and {arm!r} {rows.shape}"
        if rows.shape[1] != model.shape[1]:
            raise StudyError(f"every arm needs the same judges, but {shapes}")
        if paired and len(rows) != len(model):
            raise StudyError(f"paired arms need the same seeds, but {shapes}; pass paired=False")
    every = np.concatenate(list(arms.values()))
    least = np.where(every > 0, every, every.max() or 1).min(0)
    return {
        arm: np.log(np.maximum(rows, least)) + np.where(rows == 0, math.log(_ZERO), 0)
        for arm, rows in arms.items()
    }


def _numbers(values: ArrayLike, what: str) -> Array:
    try:
        numbers = np.asarray(values, np.float64)
    except (TypeError, ValueError):
        raise StudyError(f"{what} must be an array of numbers") from None
    if not numbers.size or not np.isfinite(numbers).all():
        raise StudyError(f"{what} must be finite, and there must be at least one")
    return numbers
