"""A schedule for use elsewhere: as a `diffusers` scheduler, and as a few lines of PyTorch."""

import math
from typing import Any

from diffusion.core.errors import StudyError
from diffusion.schedules.bands import BandSchedule
from diffusion.schedules.base import Schedule
from diffusion.schedules.flow import FlowSchedule
from diffusion.schedules.tables import betas_of

CONFIG_FILE = "scheduler_config.json"
_LEAST_BETA = 2e-7
"""`diffusers` works in float32, where a smaller β would leave no noise to divide by."""


def scheduler_config(schedule: Schedule, prediction_type: str = "v_prediction") -> dict[str, Any]:
    """A flow has its own scheduler. Any other schedule becomes the DDPM chain of the same SNRs."""
    if isinstance(schedule, FlowSchedule):
        return {
            "_class_name": "FlowMatchEulerDiscreteScheduler",
            "num_train_timesteps": round(1 / schedule.t_min),
            "shift": math.exp(-schedule.shift / 2),
        }
    return chain_config(schedule, prediction_type)


def chain_config(schedule: Schedule, prediction_type: str) -> dict[str, Any]:
    betas = betas_of(schedule).clamp(min=_LEAST_BETA)
    if prediction_type == "epsilon" and betas[-1].float() == 1:
        raise StudyError("at an SNR of zero, ε says nothing of the image; use v_prediction")
    return {
        "_class_name": "DDPMScheduler",
        "num_train_timesteps": schedule.T,
        "prediction_type": prediction_type,
        # The default spacing skips the noisiest step.
        "timestep_spacing": "trailing",
        "trained_betas": betas.tolist(),
    }


def training_lines(schedule: Schedule) -> list[str]:
    """Python that draws a batch's `log_snr`, and the scheduler's `timesteps` that go with it."""
    shift = f" + {schedule.shift:g}".replace("+ -", "- ") if schedule.shift else ""
    if isinstance(schedule, FlowSchedule):
        logits = f"({schedule.mean} + {schedule.width} * torch.randn(batch_size))"
        times = "torch.rand(batch_size)" if schedule.times == "uniform" else f"{logits}.sigmoid()"
        return [
            f"log_snr = -2 * {times}.clamp(min={schedule.t_min}).logit(){shift}",
            "t = (-log_snr / 2).sigmoid()  # Show (1 - t) * x0 + t * noise; predict noise - x0.",
            f"timesteps = {round(1 / schedule.t_min)} * t",
        ]
    table = [
        f'betas = json.load(open(folder + "/{CONFIG_FILE}"))["trained_betas"]',
        "levels = (1 - torch.tensor(betas, dtype=torch.float64)).cumprod(0).logit()",
    ]
    use = "  # For scheduler.add_noise."
    if not isinstance(schedule, BandSchedule):
        drawn = f"timesteps = torch.randint(len(levels), [batch_size]){use}"
        return [*table, drawn, "log_snr = levels[timesteps]"]
    band = schedule.band
    kind = f"{type(band).__name__}({float(band.loc)}, {float(band.scale)})"
    return [
        *table,
        f"log_snr = torch.distributions.{kind}.sample([batch_size]).clamp{schedule.ends}{shift}",
        f"timesteps = torch.bucketize(-log_snr, -(levels[1:] + levels[:-1]) / 2){use}",
    ]


def as_program(lines: list[str], folder: str) -> list[str]:
    """`folder` is where the scheduler was written."""
    if any("folder" in line for line in lines):
        return ["import json, torch", f"folder, batch_size = {folder!r}, 96", *lines]
    return ["import torch", "batch_size = 96", *lines]
