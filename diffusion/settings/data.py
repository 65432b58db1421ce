"""Where the images come from, and the shape that they are given."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from diffusion.settings.section import AnyCase, Real, Section, Whole

MAX_IMAGE_SIZE = 128

Role = Literal["train", "validation", "test", "skip"]


class DataSettings(Section):
    name: Literal["mnist", "fashion-mnist", "cifar10", "folder"] = "mnist"
    path: Annotated[str, Field(min_length=1)] = "data/mnist"
    size: Annotated[Whole, Field(ge=8, le=MAX_IMAGE_SIZE)] | None = None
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
