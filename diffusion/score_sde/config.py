"""The settings of a score model."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field, PositiveFloat, PositiveInt
from pydantic.dataclasses import dataclass

from diffusion.schedules import VESDE, VPSDE, Schedule, SubVPSDE
from diffusion.settings import NetworkSettings


@dataclass(frozen=True, config=ConfigDict(extra="forbid", allow_inf_nan=False))
class ScoreSDEConfig:
    """`attention_resolutions` lists the sizes of the feature maps that get attention."""

    sde_type: Literal["ve", "vp", "subvp"] = "ve"
    sigma_min: PositiveFloat = 0.01
    sigma_max: PositiveFloat = 50.0
    beta_min: PositiveFloat = 0.1
    beta_max: PositiveFloat = 20.0
    in_channels: PositiveInt = 3
    sample_size: PositiveInt = 32
    base_channels: PositiveInt = 128
    channel_mult: Annotated[tuple[PositiveInt, ...], Field(min_length=1)] = (1, 2, 2, 2)
    num_res_blocks: PositiveInt = 2
    resnet_groups: PositiveInt = 32
    attention_resolutions: tuple[PositiveInt, ...] = (16,)

    def __post_init__(self) -> None:
        if self.sigma_min >= self.sigma_max:
            raise ValueError("sigma_min must be below sigma_max")
        if self.beta_min >= self.beta_max:
            raise ValueError("beta_min must be below beta_max")
        if any(self.base_channels * mult % self.resnet_groups for mult in self.channel_mult):
            raise ValueError("resnet_groups must divide base_channels times each channel_mult")

    def build_sde(self) -> Schedule:
        if self.sde_type == "ve":
            return VESDE(self.sigma_min, self.sigma_max)
        return (VPSDE if self.sde_type == "vp" else SubVPSDE)(self.beta_min, self.beta_max)

    def network_settings(self) -> NetworkSettings:
        return NetworkSettings(
            style="classic",
            patch=1,
            widths=tuple(self.base_channels * mult for mult in self.channel_mult),
            blocks=self.num_res_blocks,
            groups=self.resnet_groups,
            attention=self.attention_resolutions,
            dense=0,
        )
