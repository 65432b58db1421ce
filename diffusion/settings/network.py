"""The settings of the network."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, JsonValue, model_validator

from diffusion.core.errors import StudyError
from diffusion.core.registry import canonical_name
from diffusion.core.shapes import Size, sides
from diffusion.settings.section import AnyCase, Name, Section, Whole, one_message, validated

_Width = Annotated[Whole, Field(ge=1, le=2048)]
_Widths = Annotated[tuple[_Width, ...], Field(min_length=1, max_length=6)]

_WIDTHS_MESSAGE = one_message("a list of 1 to 6 whole numbers from 1 to 2048, or auto")

GREY_WIDTHS, COLOUR_WIDTHS = (24, 48), (32, 48)
"""A patch in colour has three times as many values for the first level to carry."""
BUILT_IN, DIFFUSERS = ("lean", "classic"), "diffusers"


class _Network(Section):
    style: Name
    told: Annotated[Literal["auto", "log_snr", "step"], AnyCase] = "auto"

    @property
    def is_told_step(self) -> bool:
        return self.style == DIFFUSERS if self.told == "auto" else self.told == "step"


class NetworkSettings(_Network):
    """The shape of a built-in U-Net."""

    style: Annotated[Literal["lean", "classic"], AnyCase] = "lean"
    patch: Annotated[Whole, Field(ge=1, le=8)] = 2
    widths: Annotated[_Widths | Literal["auto"], AnyCase, _WIDTHS_MESSAGE] = (32, 64)
    blocks: Annotated[Whole, Field(ge=1, le=16)] = 1
    groups: _Width = 1
    attention: tuple[_Width, ...] = ()
    dense: Annotated[Whole, Field(ge=0, le=8192)] = 128
    embedding: Annotated[Whole, Field(ge=2, le=2048, multiple_of=2)] = 64
    zero_residuals: bool = True

    def widths_for(self, channels: int) -> tuple[int, ...]:
        if self.widths != "auto":
            return self.widths
        return GREY_WIDTHS if channels < 3 else COLOUR_WIDTHS

    @property
    def levels(self) -> int:
        return len(self.widths_for(1))

    @property
    def stride(self) -> int:
        """How many pixels wide one cell of the lowest level is."""
        return self.patch << (self.levels - 1)

    def map_sizes(self, image_size: Size) -> list[int]:
        """The height of each level's feature maps."""
        lowest = math.ceil(sides(image_size)[0] / self.stride)
        return [lowest << level for level in reversed(range(self.levels))]

    def check_attention(self, image_size: Size) -> None:
        sizes = self.map_sizes(image_size)
        if not set(self.attention) <= set(sizes):
            raise StudyError(f"network.attention: choose among the feature maps' sizes, {sizes}")

    @model_validator(mode="after")
    def _groups_divide_widths(self) -> Self:
        for widths in map(self.widths_for, (1, 3)):
            if any(width % self.groups for width in widths):
                raise ValueError(f"groups ({self.groups}) must divide each of widths {widths}")
        return self


SHAPE_KEYS = set(NetworkSettings.model_fields) - set(_Network.model_fields)
"""Allowed under any style, since `dvc exp run -S network.style=…` leaves them in the section."""


class ForeignSettings(_Network):
    """A `diffusers` U-Net or a plugin's network. Further keys are its options."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, JsonValue] = Field(init=False)

    @model_validator(mode="before")
    @classmethod
    def _tuples_are_lists(cls, values: dict[str, Any]) -> dict[str, Any]:
        return {key: list(x) if isinstance(x, tuple) else x for key, x in values.items()}

    @model_validator(mode="after")
    def _config_can_be_read(self) -> Self:
        if self.style == DIFFUSERS:
            config = self.options
            _Levels.model_validate(
                {key: config[key] for key in config.keys() & _Levels.model_fields}
            )
            if config.get("time_embedding_type") == "learned" and not self.is_told_step:
                raise ValueError("a learned time_embedding_type needs told: step")
        return self

    @property
    def stand_ins(self) -> dict[str, Any]:
        """The built-in styles' keys that shape a `diffusers` U-Net without `block_out_channels`."""
        keys = self.__pydantic_extra__
        if "block_out_channels" in keys:
            return {}
        read = "widths", "blocks", "groups", "attention"
        shape = validated(NetworkSettings, {key: keys[key] for key in read if key in keys})
        values = shape.model_dump(mode="json", include=set(read))
        return values | {"widths": list(shape.widths_for(3))}

    @property
    def options(self) -> dict[str, Any]:
        keys: dict[str, Any] = self.__pydantic_extra__
        if self.style != DIFFUSERS:
            return dict(keys)
        # A pasted config.json also has _class_name and the like.
        config = {k: x for k, x in keys.items() if k not in SHAPE_KEYS and not k.startswith("_")}
        if not (shape := self.stand_ins):
            return config
        if not config.keys() & {"down_block_types", "up_block_types"}:
            config["down_block_types"] = ["DownBlock2D"] * len(shape["widths"])
        return {
            "block_out_channels": shape["widths"],
            "layers_per_block": shape["blocks"],
            "norm_num_groups": shape["groups"],
            **config,
        }

    def check_attention(self, image_size: Size) -> None:
        if self.style == DIFFUSERS and self.stand_ins.get("attention"):
            raise StudyError("network.attention: a diffusers U-Net takes down_block_types instead")


class _Levels(Section):
    """The part of a `UNet2DModel`'s config that is read before `diffusers` sees it."""

    block_out_channels: Annotated[tuple[_Width, ...], Field(min_length=1, max_length=10)]
    down_block_types: tuple[str, ...] | None = None
    up_block_types: tuple[str, ...] | None = None


def _by_style(values: object) -> object:
    """Choose the class here, or pydantic would put a class's name in each error's key."""
    if isinstance(values, ForeignSettings):
        return values
    style = values.get("style", "lean") if isinstance(values, dict) else "lean"
    is_built_in = canonical_name(str(style)) in BUILT_IN
    return (NetworkSettings if is_built_in else ForeignSettings).model_validate(values)


AnyNetwork = Annotated[NetworkSettings | ForeignSettings, BeforeValidator(_by_style)]
