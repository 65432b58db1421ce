"""Which judges score the samples."""

from typing import Annotated, Literal

from pydantic import Field

from diffusion.settings.section import AnyCase, Distinct, Section, Steps

JudgeName = Literal["conv", "dense", "pooled", "published"]


class FeatureSettings(Section):
    steps: Steps = 900
    judges: Annotated[tuple[Annotated[JudgeName, AnyCase], ...], Field(min_length=1), Distinct] = (
        "conv",
        "dense",
    )
