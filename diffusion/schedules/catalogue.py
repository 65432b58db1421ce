"""Schedules by name."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from diffusion.core.errors import StudyError
from diffusion.core.registry import Choice, Registry, split_choice
from diffusion.schedules import bands, flow, keep, sdes, tables
from diffusion.schedules.base import Schedule
from diffusion.schedules.keep import NoiseSchedule
from diffusion.settings.options import checked_options
from diffusion.settings.section import LogSnr, Section

FITTED = "fitted"


def _not_yet_fitted(T: int) -> None:
    raise StudyError(
        "fitted can only be the bare `schedule` of a study's arm with Gaussian noise; "
        "that study's report has the line to use elsewhere, or with options"
    )


SCHEDULES: Registry[Callable[..., Any]] = Registry("schedule")
SCHEDULES.add("linear", tables.linear_betas)
SCHEDULES.add("scaled_linear", tables.scaled_linear_betas)
SCHEDULES.add("cosine", tables.cosine_betas)
SCHEDULES.add("sigmoid", tables.sigmoid_betas)
SCHEDULES.add("laplace", bands.laplace)
SCHEDULES.add("normal", bands.normal)
SCHEDULES.add(FITTED, _not_yet_fitted)
SCHEDULES.add("flow", flow.FlowSchedule)
SCHEDULES.add("ve", sdes.VESDE)
SCHEDULES.add("vp", sdes.VPSDE)
SCHEDULES.add("subvp", sdes.SubVPSDE)
SCHEDULES.add("log_linear", keep.LogLinearKeep)
SCHEDULES.add("cosine_keep", keep.CosineKeep)
SCHEDULES.add("geometric", keep.GeometricKeep)


class _CommonOptions(Section):
    shift: LogSnr = 0.0
    zero_terminal_snr: bool = False


def register_schedule(name: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Name a function from T to T βs or, for tokens only, a `NoiseSchedule` subclass.

    Its further parameters are its options, and are checked against their annotations.
    """
    return SCHEDULES.decorator(name)


def schedule_options(choice: Choice) -> dict[str, Any]:
    """Every option of the schedule, as given or by default."""
    name, options = split_choice(choice)
    return checked_options(name, SCHEDULES[name], options, _CommonOptions)


def make_keep_schedule(
    name: Choice, T: int = 1000, shift: float = 0.0, **options: Any
) -> NoiseSchedule:
    """Any schedule, for use on tokens. Under a Gaussian schedule, a token is kept with chance ᾱ.

    `name` may be a mapping with options, as in params.yaml. A `shift` in it adds to the argument.
    """
    name, written = split_choice(name)
    options = schedule_options({"name": name, **written, **options})
    shift, ends_at_zero = shift + options.pop("shift"), options.pop("zero_terminal_snr")
    if T < 1:
        raise StudyError(f"T must be 1 or more, not {T}")
    schedule = _built(name, T, options)
    if ends_at_zero:
        if not isinstance(schedule, tables.TableSchedule):
            raise StudyError(f"zero_terminal_snr is for tables of βs, and this {name} is not one")
        schedule = tables.TableSchedule(tables.with_zero_terminal_snr(schedule.betas))
    if isinstance(schedule, Schedule):
        schedule.shift = shift
    elif shift:
        raise StudyError(f"{name} has no log-SNR to shift; set shift to 0")
    return schedule


def _built(name: str, T: int, options: dict[str, Any]) -> NoiseSchedule:
    entry = SCHEDULES[name]
    if isinstance(entry, type):
        if not issubclass(entry, NoiseSchedule):
            raise StudyError(f"{name} must be a function of T, or a subclass of NoiseSchedule")
        return entry(T=T, **options) if issubclass(entry, Schedule) else entry(**options)
    if isinstance(made := entry(T, **options), Schedule):
        return made
    betas = torch.as_tensor(made, dtype=torch.float64)
    if betas.shape != (T,):
        raise StudyError(f"{name} must give {T} βs, and gave shape {tuple(betas.shape)}")
    return tables.TableSchedule(betas)


def make_schedule(name: Choice, T: int = 1000, shift: float = 0.0, **options: Any) -> Schedule:
    """A Gaussian schedule: a DDPM table, a band of log-SNR, a flow or an SDE."""
    schedule = make_keep_schedule(name, T, shift, **options)
    if not isinstance(schedule, Schedule):
        raise StudyError(f"{name} is a schedule for tokens, and needs forward_process.name")
    return schedule


def make_beta_schedule(name: Choice, T: int, **options: Any) -> Tensor:
    """The float64 βs, of shape (T,), of the DDPM chain that has the schedule's T levels."""
    return tables.betas_of(make_schedule(name, T, **options))
