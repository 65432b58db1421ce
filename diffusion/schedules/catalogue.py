"""Schedules by name."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from diffusion.core.errors import StudyError
from diffusion.core.registry import Registry
from diffusion.schedules import keep, sdes, tables
from diffusion.schedules.base import Schedule
from diffusion.schedules.keep import NoiseSchedule

SCHEDULES: Registry[Callable[..., Any]] = Registry("schedule")
SCHEDULES.add("linear", tables.linear_betas)
SCHEDULES.add("cosine", tables.cosine_betas)
SCHEDULES.add("sigmoid", tables.sigmoid_betas)
SCHEDULES.add("laplace", tables.laplace_betas)
SCHEDULES.add("ve", sdes.VESDE)
SCHEDULES.add("vp", sdes.VPSDE)
SCHEDULES.add("subvp", sdes.SubVPSDE)
SCHEDULES.add("log_linear", keep.LogLinearKeep)
SCHEDULES.add("cosine_keep", keep.CosineKeep)
SCHEDULES.add("geometric", keep.GeometricKeep)


def register_schedule(name: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Name a function from T to T βs or, for tokens only, a `NoiseSchedule` subclass."""
    return SCHEDULES.decorator(name)


def make_keep_schedule(name: str, T: int = 1000, shift: float = 0.0) -> NoiseSchedule:
    """Any schedule, for use on tokens. Under a Gaussian one, a token is kept with chance ᾱ."""
    entry = SCHEDULES[name]
    if T < 1:
        raise StudyError(f"T must be 1 or more, not {T}")
    if not isinstance(entry, type):
        betas = torch.as_tensor(entry(T), dtype=torch.float64)
        if betas.shape != (T,):
            raise StudyError(f"{name} must give {T} βs, and gave shape {tuple(betas.shape)}")
        return tables.TableSchedule(betas, shift)
    if issubclass(entry, Schedule):
        return entry(T=T, shift=shift)
    if shift:
        raise StudyError(f"{name} has no log-SNR to shift; set shift to 0")
    if not issubclass(entry, NoiseSchedule):
        raise StudyError(f"{name} must be a function of T, or a subclass of NoiseSchedule")
    return entry()


def make_schedule(name: str, T: int = 1000, shift: float = 0.0) -> Schedule:
    """A Gaussian schedule: a DDPM table or an SDE."""
    schedule = make_keep_schedule(name, T, shift)
    if not isinstance(schedule, Schedule):
        raise StudyError(f"{name} is a schedule for tokens, and needs forward_process.name")
    return schedule


def make_beta_schedule(name: str, T: int) -> Tensor:
    """The float64 βs of a DDPM schedule, of shape (T,)."""
    schedule = make_schedule(name, T)
    if not isinstance(schedule, tables.TableSchedule):
        raise StudyError(f"{name} is an SDE and has no table of βs; use make_schedule")
    return schedule.betas
