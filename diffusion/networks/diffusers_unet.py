"""`network.style: diffusers`: a `UNet2DModel`, with the section's keys as its config."""

import inspect
import math
from typing import Any

from torch import Tensor, nn

from diffusion.core.errors import StudyError
from diffusion.core.shapes import as_size
from diffusion.networks.foreign import ForeignNetwork

_FOLLOW_THE_DATA = "sample_size", "in_channels", "out_channels", "num_class_embeds"
_STOCK_GROUPS = 32


class DiffusersNetwork(ForeignNetwork):
    replayable = True


class Rounded(nn.Module):
    """A learned embedding of time has a row for each whole step."""

    def forward(self, steps: Tensor) -> Tensor:
        return steps.round().long()


def unet_class() -> Any:
    try:
        from diffusers import UNet2DModel
    except ImportError as error:
        raise StudyError(
            "network.style: diffusers needs the library: pip install diffusers"
        ) from error
    return UNet2DModel


def build_unet(
    size: tuple[int, int], channels: int, classes: int, T: int, /, **config: Any
) -> nn.Module:
    parameters = inspect.signature(unet_class()).parameters
    for key in config:
        if key not in parameters:
            raise StudyError(f"network.{key}: unknown key; allowed here: {', '.join(parameters)}")
    config = _with_layers(config)
    _check_kind(config)
    given = as_size(size), channels, channels, classes or None
    following: dict[str, object] = dict(zip(_FOLLOW_THE_DATA, given, strict=True))
    if config.get("time_embedding_type") == "learned":
        following["num_train_timesteps"] = T
    for key, needed in following.items():
        if (written := config.get(key)) is None:
            continue
        if (as_size(written) if key == "sample_size" else written) != needed:
            raise StudyError(
                f"network.{key}: is {written}, but the data, condition and T make it {needed}; "
                "leave it out"
            )
    stride = 2 ** (len(config["block_out_channels"]) - 1)
    if any(side % stride for side in size):
        raise StudyError(
            f"network.block_out_channels: so many levels need sides that {stride} divides, not "
            f"{size[0]}×{size[1]}; drop a level, or set data.size"
        )
    unet: nn.Module = unet_class()(**config | following)
    return unet


def _with_layers(config: dict[str, Any]) -> dict[str, Any]:
    """The stock defaults, made to fit any number of levels of any width."""
    widths = config["block_out_channels"]
    down, up = config.get("down_block_types"), config.get("up_block_types")
    if down is None and up is None:
        down = ["DownBlock2D", *["AttnDownBlock2D"] * (len(widths) - 1)]
    down = down or [kind.replace("Up", "Down") for kind in (up or [])[::-1]]
    up = up or [kind.replace("Down", "Up") for kind in down[::-1]]
    common = math.gcd(*widths)
    groups = math.gcd(common, max(min(widths) // 4, 1)) if common % _STOCK_GROUPS else _STOCK_GROUPS
    return {"norm_num_groups": groups} | config | {"down_block_types": down, "up_block_types": up}


def _check_kind(config: dict[str, Any]) -> None:
    if config.get("time_embedding_type", "positional") not in ("positional", "learned"):
        raise StudyError(
            "network.time_embedding_type: choose positional or learned; "
            "fourier takes σ and returns a score, which no target does"
        )
    if config.get("class_embed_type") is not None:
        raise StudyError("network.class_embed_type: leave it out; `condition` gives it its classes")
