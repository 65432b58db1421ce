"""Noise schedules: DDPM tables, bands, flows, SDEs, and the keep probabilities of tokens."""

from diffusion.schedules.base import STATIC, Level, Schedule
from diffusion.schedules.catalogue import (
    FITTED,
    SCHEDULES,
    make_beta_schedule,
    make_keep_schedule,
    make_schedule,
    register_schedule,
    schedule_options,
)
from diffusion.schedules.keep import NoiseSchedule
from diffusion.schedules.sdes import VESDE, VPSDE, SubVPSDE
from diffusion.schedules.snr import timestep_for_snr
from diffusion.schedules.tables import TableSchedule, betas_from_alpha_bar

__all__ = [
    "FITTED",
    "SCHEDULES",
    "STATIC",
    "VESDE",
    "VPSDE",
    "Level",
    "NoiseSchedule",
    "Schedule",
    "SubVPSDE",
    "TableSchedule",
    "betas_from_alpha_bar",
    "make_beta_schedule",
    "make_keep_schedule",
    "make_schedule",
    "register_schedule",
    "schedule_options",
    "timestep_for_snr",
]
