"""The network that the settings name."""

import inspect
from collections.abc import Callable
from typing import Any

from torch import nn

from diffusion.core.errors import StudyError
from diffusion.core.registry import Registry
from diffusion.core.shapes import Size, sides
from diffusion.networks.diffusers_unet import DiffusersNetwork, Rounded, build_unet
from diffusion.networks.foreign import ForeignNetwork, failures_of
from diffusion.networks.steps import StepNumbers
from diffusion.networks.unet import UNet
from diffusion.schedules import Schedule
from diffusion.settings import AnyNetwork, ForeignSettings, NetworkSettings
from diffusion.settings.network import DIFFUSERS, SHAPE_KEYS

_FACTS = "size", "channels", "classes", "T"

NETWORKS: Registry[Callable[..., nn.Module]] = Registry("network")
NETWORKS.add("lean", UNet)
NETWORKS.add("classic", UNet)
NETWORKS.add(DIFFUSERS, build_unet)

register_network = NETWORKS.decorator
"""Decorates an `nn.Module`'s class, or a function that returns a module. The study fills in any
parameters named `size`, `channels`, `classes` or `T`. The other parameters are its options."""


def build_network(
    settings: AnyNetwork, size: Size, channels: int, classes: int, schedule: Schedule
) -> nn.Module:
    """A module of `(x, log_snr)`, or with `classes` of `(x, log_snr, labels)`.

    Log-SNRs and labels have a value for each image, or one for all. The result is float32.
    """
    settings.check_attention(size)
    clock: nn.Module = StepNumbers(schedule) if settings.is_told_step else nn.Identity()
    if isinstance(settings, NetworkSettings):
        return UNet(settings, size, channels, channels, classes=classes, clock=clock)
    facts = sides(size), channels, classes, schedule.T
    with failures_of(settings.style, "be built"):
        if settings.style != DIFFUSERS:
            module = _build_plugin(settings, dict(zip(_FACTS, facts, strict=True)))
            return ForeignNetwork(module, clock)
        if settings.options.get("time_embedding_type") == "learned":
            clock = nn.Sequential(clock, Rounded())
        return DiffusersNetwork(build_unet(*facts, **settings.options), clock)


def unread_keys(settings: AnyNetwork) -> set[str]:
    """The built-in styles' keys, which may be left in the section, that this style ignores."""
    if isinstance(settings, NetworkSettings):
        return set()
    if settings.style == DIFFUSERS:
        return SHAPE_KEYS - settings.stand_ins.keys()
    return SHAPE_KEYS - _parameters(settings.style)


def _parameters(style: str) -> set[str]:
    try:
        return set(inspect.signature(NETWORKS[style]).parameters)
    except StudyError as error:
        raise StudyError(f"network.style: {error}, or load its plugin (--plugins DIR)") from error


def check_plugin(settings: ForeignSettings, has_classes: bool) -> None:
    """All that can be checked without knowing the data."""
    _arguments(settings, dict.fromkeys(_FACTS) | {"classes": has_classes})


def _arguments(settings: ForeignSettings, facts: dict[str, Any]) -> dict[str, Any]:
    style, taken, unread = settings.style, _parameters(settings.style), unread_keys(settings)
    if facts["classes"] and "classes" not in taken:
        raise StudyError(f"condition: the network {style} has no parameter `classes` to take them")
    if clashing := facts.keys() & settings.options.keys():
        raise StudyError(f"network.{min(clashing)}: follows the data and the study; leave it out")
    given = {key: fact for key, fact in facts.items() if key in taken}
    given |= {key: value for key, value in settings.options.items() if key not in unread}
    try:
        NETWORKS.check_options(style, 0, given)
    except StudyError as error:
        raise StudyError(f"network: {error}") from error
    return given


def _build_plugin(settings: ForeignSettings, facts: dict[str, Any]) -> nn.Module:
    style, arguments = settings.style, _arguments(settings, facts)
    module = NETWORKS[style](**arguments)
    if not isinstance(module, nn.Module) or not any(p.requires_grad for p in module.parameters()):
        raise StudyError(f"the network {style} must be an nn.Module with weights to train")
    return module
