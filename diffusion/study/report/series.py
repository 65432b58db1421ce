"""Sets of arms that differ in one number, and in nothing else."""

import re
from typing import Any

from diffusion.core.registry import split_choice
from diffusion.gaussian.loss import weighting_options
from diffusion.schedules import SCHEDULES, schedule_options
from diffusion.settings import Arm, ForeignSettings
from diffusion.study.report.results import Results

# Under these, distances do not compare, or the samples are the same.
_NO_SERIES = ("sample.n", "forward_process.levels", "score.likelihood_images")

Series = dict[str, float]
"""Each arm's value of the number."""


def flat_settings(arm: Arm) -> dict[str, Any]:
    """By dotted key. A name stands under its own key, and its options below that."""

    def flat(values: dict[str, Any], prefix: str) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in values.items():
            path = prefix[:-1] if key == "name" else prefix + key
            found |= flat(value, f"{path}.") if isinstance(value, dict) else {path: value}
        return found

    values = arm.model_dump(mode="json")
    if isinstance(network := arm.network, ForeignSettings):
        values["network"] = {"style": network.style, "told": network.told, **network.options}
    return flat(values, "")


def series_by_setting(results: Results) -> dict[str, list[Series]]:
    settings = {name: _with_defaults(arm) for name, arm in results.arms.items()}
    keys = dict.fromkeys(key for each in settings.values() for key in each if key not in _NO_SERIES)
    found = {}
    for key in keys:
        alike: dict[str, Series] = {}
        for name, values in settings.items():
            if type(values.get(key)) in (int, float):
                rest = sorted((other, x) for other, x in values.items() if other != key)
                alike.setdefault(repr(rest), {})[name] = values[key]
        if series := [arms for arms in alike.values() if len(set(arms.values())) > 1]:
            found[key] = series
    return found


def series_name(key: str) -> str:
    """The name of the figure's file."""
    return "budget" if key == "train.steps" else "by_" + re.sub(r"\W", "_", key)


def _with_defaults(arm: Arm) -> dict[str, Any]:
    """Add default options, so that a bare name joins a series. A plugin's may be unknown here."""
    options = {f"train.weighting.{k}": x for k, x in weighting_options(arm.train.weighting).items()}
    if SCHEDULES.is_built_in(split_choice(arm.schedule)[0]):
        options |= {f"schedule.{key}": x for key, x in schedule_options(arm.schedule).items()}
    return flat_settings(arm) | options
