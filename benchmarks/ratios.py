"""The race's runs, as ratios to the peer's."""

from statistics import median
from typing import Any

JUDGES = ("conv", "dense")

Entry = dict[str, Any]


def first_as_good(arm: Entry, rival: Entry) -> Entry | None:
    """Our shortest run that no judge finds worse than the rival's."""
    runs = [*arm["ladder"], arm["default"]]
    return next((run for run in runs if all(run[key] <= rival[key] for key in JUDGES)), None)


def sampling_ratios(arm: Entry) -> list[float]:
    return [each["peer"] / each["ours"] for each in arm["step_seconds"]]


def ratios(arm: Entry) -> dict[str, float | None]:
    def seconds(entry: Entry) -> float:
        return float(entry["training_seconds"] + entry["sampling_seconds"])

    def sooner(rival: Entry) -> float | None:
        run = first_as_good(arm, rival)
        return seconds(rival) / seconds(run) if run else None

    rival, longest = arm["peer"], arm.get("equal_time")
    return {
        "sooner": sooner(rival),
        "sooner_than_solver": sooner(arm["peer_solver"]),
        "faster_sampling": median(sampling_ratios(arm)),
        **{f"lower_by_{judge}": rival[judge] / longest[judge] for judge in JUDGES if longest},
    }
