"""Pixels as tokens, and the U-Net as a network on them."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from diffusion.core.shapes import Size, sides
from diffusion.networks import UNet
from diffusion.schedules import NoiseSchedule
from diffusion.settings import AnyNetwork, ForwardProcessSettings, NetworkSettings
from diffusion.tokens import ForwardProcess, build_forward_process


@dataclass(frozen=True)
class PixelTokenizer:
    """An id for each level of intensity, and a last id for the mask."""

    levels: int

    @property
    def mask_token_id(self) -> int:
        return self.levels

    def __len__(self) -> int:
        return self.levels + 1


def pixel_process(settings: ForwardProcessSettings, schedule: NoiseSchedule) -> ForwardProcess:
    config = {"name": settings.name, **settings.options}
    return build_forward_process(config, PixelTokenizer(settings.levels), schedule)


class PixelTokenNetwork(nn.Module):
    """The U-Net sees each value's intensity and whether it is masked.

    In place of the log-SNR, it gets the logit of the chance that a token is kept.
    """

    def __init__(
        self,
        settings: AnyNetwork,
        size: Size,
        channels: int,
        levels: int,
        schedule: NoiseSchedule,
    ) -> None:
        super().__init__()
        assert isinstance(settings, NetworkSettings), "ModelSettings refuses any other"
        self.unet = UNet(settings, size, 2 * channels, levels * channels, input_skip=False)
        self.size, self.levels, self.schedule = size, levels, schedule

    def forward(self, ids: Tensor, t: Tensor) -> Tensor:
        grid = ids.view(len(ids), *sides(self.size), -1)
        visible = grid != self.levels
        x = torch.cat([(grid * (2 / (self.levels - 1)) - 1) * visible, visible], dim=-1)
        output = self.unet(x.permute(0, 3, 1, 2), self.schedule.alpha_t(t).logit(1e-4))
        logits = output.permute(0, 2, 3, 1).reshape(*ids.shape, self.levels)
        return pad(logits, (0, 1))  # The mask's logit, which the process ignores.
