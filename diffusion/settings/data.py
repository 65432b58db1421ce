"""Where the images come from, and the shape that they are given."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from diffusion.settings.section import AnyCase, Section, Whole

MAX_IMAGE_SIZE = 128


class DataSettings(Section):
    name: Literal["mnist", "fashion-mnist", "cifar10", "folder"] = "mnist"
    path: Annotated[str, Field(min_length=1)] = "data/mnist"
    size: Annotated[Whole, Field(ge=8, le=MAX_IMAGE_SIZE)] | None = None
    channels: Literal[1, 3] | None = None
    held_out: Annotated[Literal["test", "validation"], AnyCase] = "test"

    @field_validator("name", mode="before")
    @classmethod
    def _any_spelling(cls, name: object) -> object:
        if not isinstance(name, str):
            return name
        return name.lower().replace("_", "-").replace("cifar-10", "cifar10")
