"""The settings of the network."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from diffusion.core.errors import StudyError
from diffusion.core.shapes import Size, sides
from diffusion.settings.section import AnyCase, Section, Whole

_Width = Annotated[Whole, Field(ge=1, le=2048)]


class NetworkSettings(Section):
    style: Annotated[Literal["lean", "classic"], AnyCase] = "lean"
    patch: Annotated[Whole, Field(ge=1, le=8)] = 2
    widths: Annotated[tuple[_Width, ...], Field(min_length=1, max_length=6)] = (32, 64)
    blocks: Annotated[Whole, Field(ge=1, le=16)] = 1
    groups: _Width = 1
    attention: tuple[_Width, ...] = ()
    dense: Annotated[Whole, Field(ge=0, le=8192)] = 128

    @property
    def stride(self) -> int:
        """How many pixels wide one cell of the lowest level is."""
        return self.patch << (len(self.widths) - 1)

    def map_sizes(self, image_size: Size) -> list[int]:
        """The height of each level's feature maps."""
        lowest = math.ceil(sides(image_size)[0] / self.stride)
        return [lowest << level for level in reversed(range(len(self.widths)))]

    def check_attention(self, image_size: Size) -> None:
        sizes = self.map_sizes(image_size)
        if not set(self.attention) <= set(sizes):
            raise StudyError(f"network.attention: choose among the feature maps' sizes, {sizes}")

    @model_validator(mode="after")
    def _groups_divide_widths(self) -> Self:
        if any(width % self.groups for width in self.widths):
            raise ValueError(f"groups ({self.groups}) must divide each of widths {self.widths}")
        return self
