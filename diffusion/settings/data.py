"""Where the images come from, and the shape that they are given."""

from typing import Annotated, Literal

from pydantic import Field, TypeAdapter, ValidationError, field_validator

from diffusion.core.shapes import Size, as_size
from diffusion.settings.section import AnyCase, Real, Section, Whole

MIN_IMAGE_SIZE, MAX_IMAGE_SIZE = 8, 128

Role = Literal["train", "validation", "test", "skip"]
_Side = Annotated[Whole, Field(ge=MIN_IMAGE_SIZE, le=MAX_IMAGE_SIZE)]


class DataSettings(Section):
    name: Literal["mnist", "fashion-mnist", "cifar10", "folder"] = "mnist"
    path: Annotated[str, Field(min_length=1)] = "data/mnist"
    size: Size | None = None
    channels: Literal[1, 3] | None = None
    held_out: Annotated[Literal["test", "validation"], AnyCase] = "test"
    splits: dict[str, Annotated[Role, AnyCase]] | None = None
    range: tuple[Real, Real] | None = None

    @field_validator("name", mode="before")
    @classmethod
    def _any_spelling(cls, name: object) -> object:
        if not isinstance(name, str):
            return name
        return name.lower().replace("_", "-").replace("cifar-10", "cifar10")

    @field_validator("size", mode="before")
    @classmethod
    def _one_side_or_two(cls, size: object) -> Size | None:
        if size is None:
            return None
        both = size if isinstance(size, list | tuple) else (size, size)
        try:
            return as_size(TypeAdapter(tuple[_Side, _Side]).validate_python(both))
        except ValidationError:
            raise ValueError(
                f"should be a whole number or [height, width], each from {MIN_IMAGE_SIZE} to "
                f"{MAX_IMAGE_SIZE} (got {size!r})"
            ) from None

    @field_validator("splits", mode="before")
    @classmethod
    def _names_as_text(cls, splits: object) -> object:
        """YAML reads a folder named 2019 as a number."""
        if not isinstance(splits, dict):
            return splits
        return {str(name): role for name, role in splits.items()}

    @field_validator("range")
    @classmethod
    def _black_below_white(cls, ends: tuple[float, float] | None) -> tuple[float, float] | None:
        if ends and ends[0] >= ends[1]:
            raise ValueError("should be the value of black, then the greater value of white")
        return ends
