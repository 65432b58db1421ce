"""What the `fit` stage found, as later stages read it."""

import json
from typing import Any

from diffusion.schedules import FITTED
from diffusion.settings import Arm
from diffusion.study import layout

Fit = dict[str, Any]
"""The `schedule` that was found, the `pilots` that were tried, and the steps that it saves."""


def read_fits() -> dict[str, Fit]:
    return dict(json.loads(layout.FITS.read_bytes()))


def as_run(arm: Arm, fit: Fit | None = None) -> Arm:
    """With the fitted schedule in place of its name. Until it is found, one of its kind serves."""
    if arm.schedule != FITTED or arm.levels:
        return arm
    return arm.model_copy(update={"schedule": fit["schedule"] if fit else "normal"})
