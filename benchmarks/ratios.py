"""A race's runs, as ratios to the peer's."""

from statistics import median
from typing import Any

Entry = dict[str, Any]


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

    found = {
        "sooner": sooner(race["peer"]),
        "sooner_than_solver": sooner(race["peer_solver"]),
        "faster_sampling": median(each["peer"] / each["ours"] for each in race["step_seconds"]),
    }
    if longest := race.get("equal_time"):
        for key, judge in zip(("lower", "lower_by_second_judge"), race["judges"], strict=True):
            found[key] = race["peer_at_many"][judge] / longest[judge]
    return found
