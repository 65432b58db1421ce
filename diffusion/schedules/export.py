"""A schedule for use elsewhere: as a `diffusers` scheduler, and as a few lines of PyTorch."""

import math
from typing import Any

from diffusion.schedules.bands import END, BandSchedule
from diffusion.schedules.base import Schedule
from diffusion.schedules.flow import FlowSchedule
from diffusion.schedules.tables import betas_of

CONFIG_FILE = "scheduler_config.json"


def scheduler_config(schedule: Schedule, prediction_type: str = "v_prediction") -> dict[str, Any]:
    """A flow has its own scheduler. Any other schedule becomes the DDPM chain of the same SNRs."""
    if isinstance(schedule, FlowSchedule):
        return {
            "_class_name": "FlowMatchEulerDiscreteScheduler",
            "num_train_timesteps": round(1 / schedule.t_min),
            "shift": math.exp(-schedule.shift / 2),
        }
    return {
        "_class_name": "DDPMScheduler",
        "num_train_timesteps": schedule.T,
        "prediction_type": prediction_type,
        # The default spacing skips the noisiest step.
        "timestep_spacing": "trailing",
        "trained_betas": betas_of(schedule).tolist(),
    }


def training_lines(schedule: Schedule) -> list[str]:
    """Python that draws `batch_size` of training's levels, as `log_snr`.

    A table is read from the config, which is taken to be in the folder `scheduler`.
    """
    shift = f" + {schedule.shift:g}".replace("+ -", "- ") if schedule.shift else ""
    if isinstance(schedule, BandSchedule):
        band = schedule.band
        kind = f"{type(band).__name__}({float(band.loc)}, {float(band.scale)})"
        return [
            f"band = torch.distributions.{kind}",
            f"log_snr = band.sample([batch_size]).clamp(-{END}, {END}){shift}",
        ]
    if isinstance(schedule, FlowSchedule):
        logits = f"({schedule.mean} + {schedule.width} * torch.randn(batch_size))"
        times = "torch.rand(batch_size)" if schedule.times == "uniform" else f"{logits}.sigmoid()"
        return [f"t = {times}.clamp(min={schedule.t_min})", f"log_snr = -2 * t.logit(){shift}"]
    return [
        f'config = json.load(open("scheduler/{CONFIG_FILE}"))',
        'alpha_bar = (1 - torch.tensor(config["trained_betas"], dtype=torch.float64)).cumprod(0)',
        "log_snr = alpha_bar[torch.randint(len(alpha_bar), [batch_size])].logit()",
    ]
