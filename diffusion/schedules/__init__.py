"""Noise schedules: DDPM tables, SDEs, and the keep probabilities of token processes."""

from diffusion.schedules.base import STATIC, Level, Schedule
from diffusion.schedules.catalogue import (
    SCHEDULES,
    make_beta_schedule,
    make_keep_schedule,
    make_schedule,
    register_schedule,
)
from diffusion.schedules.keep import NoiseSchedule
from diffusion.schedules.sdes import VESDE, VPSDE, SubVPSDE
from diffusion.schedules.snr import timestep_for_snr
from diffusion.schedules.tables import TableSchedule, betas_from_alpha_bar

__all__ = [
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
    "timestep_for_snr",
]
