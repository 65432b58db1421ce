"""The figures that the benchmarks' raw results lead to."""

import math
from itertools import count
from statistics import median, stdev
from typing import Any

from scipy import stats

Entry = dict[str, Any]
_TEN_PERCENT = math.log(1.1)


def seconds(run: Entry) -> float:
    return float(run["training_seconds"] + run["sampling_seconds"])


def first_as_good(race: Entry, rival: Entry) -> Entry | None:
    """Our shortest run that no judge finds worse than the rival's."""
    good = (run for run in race["ladder"] if all(run[key] <= rival[key] for key in race["judges"]))
    return next(good, None)


def ratios(race: Entry) -> dict[str, float | None]:
    def sooner(rival: Entry) -> float | None:
        run = first_as_good(race, rival)
        return seconds(rival) / seconds(run) if run else None

    rivals = {"sooner": "peer", "sooner_than_solver": "peer_solver"}
    found = {key: sooner(race[rival]) for key, rival in rivals.items() if rival in race}
    found["faster_sampling"] = median(each["peer"] / each["ours"] for each in race["step_seconds"])
    if longest := race.get("equal_time"):
        for key, judge in zip(("lower", "lower_by_second_judge"), race["judges"], strict=True):
            found[key] = race["peer"]["at_many"][judge] / longest[judge]
    return found


def seeds_needed(log_ratios: list[float]) -> int:
    """The fewest at which Student's 95% interval is narrow enough, if the spread stays as it is."""
    spread = stdev(log_ratios)
    return next(n for n in count(2) if stats.t.ppf(0.975, n - 1) * spread / n**0.5 <= _TEN_PERCENT)


def seconds_to_verdict(measured: Entry) -> float:
    seeds = seeds_needed(measured["log_ratios"])
    return float(measured["fixed_seconds"] + seeds * measured["seconds_per_seed"])
