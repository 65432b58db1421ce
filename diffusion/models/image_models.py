"""The two kinds of image model: Gaussian, and on tokens."""

import copy
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from diffusion.core.hardware import Hardware, choose_hardware
from diffusion.core.randomness import seeded
from diffusion.gaussian import BEND, Denoiser, GaussianObjective
from diffusion.models.pixel_tokens import PixelTokenizer, PixelTokenNetwork, pixel_process
from diffusion.networks import UNet
from diffusion.schedules import NoiseSchedule, Schedule, make_keep_schedule, make_schedule
from diffusion.settings import ModelSettings, TrainSettings
from diffusion.sources import Images
from diffusion.sources.pixels import from_levels, to_levels, to_unit_range
from diffusion.tokens import TokenObjective
from diffusion.training import Objective


@dataclass
class _Model:
    settings: ModelSettings
    size: int
    channels: int
    network: nn.Module

    @property
    def image_shape(self) -> tuple[int, int, int]:
        return self.size, self.size, self.channels

    def suitable(self, hardware: Hardware | None) -> Hardware:
        """The hardware asked for, or the best at hand, provided that the model can use it."""
        return hardware or choose_hardware()

    def frozen_network(self, hardware: Hardware) -> nn.Module:
        """A copy for inference, whose weights are cast once and not at every call."""
        network = copy.deepcopy(self.network).eval().requires_grad_(False)
        return network.to(hardware.device, hardware.dtype)


class GaussianModel(_Model):
    def __init__(self, settings: ModelSettings, size: int, channels: int, schedule: Schedule):
        super().__init__(settings, size, channels, UNet(settings.network, size, channels, channels))
        self.schedule, self.bend = schedule, BEND

    def objective(self, settings: TrainSettings) -> Objective:
        """What to train on, given batches of uint8 images."""
        inner = GaussianObjective(
            self.schedule, self.settings.target, settings.weighting, self.bend
        )
        return Objective(lambda images: inner.corrupt(to_unit_range(images)), inner.loss)

    def denoiser(self, hardware: Hardware | None = None) -> Denoiser:
        network = self.frozen_network(self.suitable(hardware))
        return Denoiser(network, self.settings.target, self.schedule, self.bend)


def hardware_for_tokens(hardware: Hardware) -> Hardware:
    """Tokens are drawn in float64, which MPS lacks."""
    return choose_hardware("cpu") if hardware.device.type == "mps" else hardware


class TokenModel(_Model):
    """Models an image as the sequence of its quantised values, row by row."""

    def __init__(self, settings: ModelSettings, size: int, channels: int, schedule: NoiseSchedule):
        self.schedule = schedule
        self.levels = settings.forward_process.levels
        self.process = pixel_process(settings.forward_process, schedule)
        network = PixelTokenNetwork(settings.network, size, channels, self.levels, schedule)
        super().__init__(settings, size, channels, network)

    def suitable(self, hardware: Hardware | None) -> Hardware:
        return hardware_for_tokens(super().suitable(hardware))

    def objective(self, settings: TrainSettings) -> Objective:
        inner = TokenObjective(self.process)
        return Objective(lambda images: inner.corrupt(self.encode(images)), inner.loss)

    def encode(self, images: Tensor | Images) -> Tensor:
        return to_levels(images, self.levels).flatten(1)

    def decode(self, ids: Tensor) -> Images:
        """Masked values come out mid-grey."""
        is_mask = ids == PixelTokenizer(self.levels).mask_token_id
        values = torch.where(is_mask, (self.levels - 1) / 2, ids)
        return from_levels(values.view(-1, *self.image_shape), self.levels)


ImageModel = GaussianModel | TokenModel


def build_model(
    settings: ModelSettings, size: int, channels: int, seed: int = 0, table: Schedule | None = None
) -> ImageModel:
    """An untrained model, whose weights depend on the seed and not on the schedule.

    A `table` stands in for the schedule that the settings name.
    """
    settings.network.check_attention(size)
    named = settings.schedule, settings.T, settings.shift
    with seeded(seed, "weights"):
        if settings.forward_process.name:
            return TokenModel(settings, size, channels, table or make_keep_schedule(*named))
        return GaussianModel(settings, size, channels, table or make_schedule(*named))
