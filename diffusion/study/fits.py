"""An arm that asks for a fitted schedule: as its pilots run, and once the schedule is found."""

import json
from typing import Any

from diffusion.core.registry import Choice
from diffusion.schedules import FITTED
from diffusion.settings import Arm, SampleSettings
from diffusion.study import layout

Fit = dict[str, Any]
"""The `schedule` that was found, the `pilots` that were tried, and the steps that it saves."""
_LEAST_LINEAR_T = 21


def read_fits() -> dict[str, Fit]:
    return dict(json.loads(layout.FITS.read_bytes()))


def as_run(arm: Arm, fit: Fit | None = None) -> Arm:
    """The arm with `fitted` replaced by the schedule found, or by `normal` before the search."""
    if arm.schedule != FITTED or arm.levels:
        return arm
    return arm.model_copy(update={"schedule": fit["schedule"] if fit else "normal"})


def as_pilot(arm: Arm, schedule: Choice, samples: int) -> Arm:
    """The arm under another schedule, and with the fast solver."""
    T = max(arm.T, _LEAST_LINEAR_T) if schedule == "linear" else arm.T
    sample = SampleSettings(n=samples, sampler="fast")
    return arm.model_copy(update={"schedule": schedule, "T": T, "sample": sample})
