"""The two kinds of image model: Gaussian, and on tokens."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from diffusion.core.errors import StudyError
from diffusion.core.hardware import Hardware, choose_hardware
from diffusion.core.randomness import seeded
from diffusion.core.shapes import Size, as_size, sides
from diffusion.gaussian import BEND, Denoiser, GaussianObjective, Spectrum, footprint_of
from diffusion.gaussian.spectrum import are_photographs
from diffusion.models.classes import Classes, cluster_labels
from diffusion.models.pixel_tokens import PixelTokenizer, PixelTokenNetwork, pixel_process
from diffusion.networks import UNet, build_network
from diffusion.networks.footprint import Footprint, measure_footprint
from diffusion.schedules import NoiseSchedule, Schedule, make_keep_schedule, make_schedule
from diffusion.settings import ModelSettings, TrainSettings
from diffusion.sources import Images
from diffusion.sources.pixels import from_levels, images_per_batch, to_levels, to_unit_range
from diffusion.tokens import TokenObjective
from diffusion.training import Objective
from diffusion.training.trainer import Prepared


@dataclass
class _Model:
    settings: ModelSettings
    size: Size
    channels: int
    network: nn.Module
    classes: Classes | None = None

    @property
    def image_shape(self) -> tuple[int, int, int]:
        return *sides(self.size), self.channels

    def suitable(self, hardware: Hardware | None) -> Hardware:
        """The hardware asked for, or the best at hand, provided that the model can use it."""
        return hardware or choose_hardware()

    def frozen_network(self, hardware: Hardware) -> nn.Module:
        """A copy for inference, whose weights are cast once and not at every call."""
        network = copy.deepcopy(self.network).eval().requires_grad_(False)
        return network.to(hardware.device, hardware.dtype)

    def footprint(self, hardware: Hardware) -> Footprint:
        raise NotImplementedError

    def batch_size(self, hardware: Hardware) -> int:
        """How many images the network is given at once, outside training."""
        most = images_per_batch((1, *self.image_shape), hardware.device)
        return self.footprint(hardware).batch_size(most)

    def labels(self, count: int, label: object = None, guidance: float = 1.0) -> Tensor | None:
        """`count` labels of the class named `label`, or None if no class is named."""
        if not self.classes and (label is not None or guidance != 1):
            raise StudyError(
                "the model has no classes to ask for or to guide towards; "
                "train one with condition: labels or clusters"
            )
        if not self.classes or label is None:
            return None
        return torch.full((count,), self.classes.label_of(label))


def uncompiled(network: nn.Module) -> nn.Module:
    """The network itself, without any wrapper from `torch.compile`."""
    return getattr(network, "_orig_mod", network)


def _flipped(images: Tensor, settings: TrainSettings) -> Tensor:
    """Mirror every second image. That draws no random number, so arms still share their noise."""
    if not settings.flip:
        return images
    odd = (torch.arange(len(images), device=images.device) + torch.initial_seed()) % 2 == 1
    return torch.where(odd.view(-1, 1, 1, 1), images.flip(2), images)


class GaussianModel(_Model):
    """A network with its schedule. The first training sets `spectrum`, for a linear denoiser."""

    def __init__(
        self,
        settings: ModelSettings,
        size: Size,
        channels: int,
        schedule: Schedule,
        classes: Classes | None = None,
    ) -> None:
        labels = classes.no_class + 1 if classes else 0
        network = build_network(settings.network, size, channels, labels, schedule)
        super().__init__(settings, size, channels, network, classes)
        self.schedule, self.bend = schedule, BEND
        self.spectrum: Spectrum | None = None
        self.is_new = True

    def objective(self, settings: TrainSettings) -> Objective:
        """What to train on, given uint8 images and, for `condition: labels`, their labels."""
        target = self.settings.target
        inner = GaussianObjective(self.schedule, target, settings.weighting, self.bend)

        def prepare(data: list[Tensor], recipe: TrainSettings) -> Prepared:
            nonlocal inner
            photographs = are_photographs(images := data[0])
            self._settle_spectrum(images, photographs)
            weighting = (settings.for_photographs() if photographs else settings).weighting
            spectrum = self.spectrum and self.spectrum.to(images.device)
            inner = GaussianObjective(self.schedule, target, weighting, self.bend, spectrum)
            recipe = recipe.for_photographs() if photographs else recipe
            labels = self._training_labels(*data)
            self.is_new = False
            return [images, *labels], recipe

        def corrupt(images: Tensor, *labels: Tensor) -> tuple[Tensor, ...]:
            batch = inner.corrupt(to_unit_range(_flipped(images, settings)))
            if not self.classes:
                return batch
            dropped = torch.rand(len(images), device=images.device) < settings.label_dropout
            return *batch, labels[0].masked_fill(dropped, self.classes.no_class)

        # `vars` skips inherited values, since a subclass may do anything in its `forward`.
        replayable = vars(type(self.network)).get("replayable", False)
        return Objective(corrupt, lambda *batch: inner.loss(*batch), prepare, replayable)

    def _settle_spectrum(self, images: Tensor, photographs: bool) -> None:
        wanted = self.settings.linear_denoiser
        if wanted == "auto":
            # Anyone else's network is studied as it is, and stays fit to be exported.
            wanted = photographs and isinstance(uncompiled(self.network), UNet)
        if self.is_new and wanted:
            self.spectrum = Spectrum.of(images)

    def _training_labels(self, images: Tensor, labels: Tensor | None = None) -> list[Tensor]:
        if not self.classes:
            return []
        if self.settings.condition == "clusters":
            labels = cluster_labels(images)
        if labels is None or labels.shape != images.shape[:1]:
            raise StudyError("condition: labels trains on [images, labels], with a label for each")
        self.classes.learn_shares(labels, self.is_new)
        return [labels.long()]

    def denoiser(self, hardware: Hardware | None = None) -> Denoiser:
        hardware = self.suitable(hardware)
        spectrum = self.spectrum and self.spectrum.to(hardware.device)
        no_class = self.classes.no_class if self.classes else None
        network = self.frozen_network(hardware)
        return Denoiser(network, self.settings.target, self.schedule, self.bend, spectrum, no_class)

    def footprint(self, hardware: Hardware) -> Footprint:
        return footprint_of(self.denoiser(hardware), self.image_shape)


def hardware_for_tokens(hardware: Hardware) -> Hardware:
    """Tokens are drawn in float64, which MPS lacks."""
    return choose_hardware("cpu") if hardware.device.type == "mps" else hardware


class TokenModel(_Model):
    """Models an image as the sequence of its quantised values, row by row."""

    def __init__(self, settings: ModelSettings, size: Size, channels: int, schedule: NoiseSchedule):
        settings.network.check_attention(size)
        self.schedule = schedule
        self.levels = settings.forward_process.levels
        self.process = pixel_process(settings.forward_process, schedule)
        network = PixelTokenNetwork(settings.network, size, channels, self.levels, schedule)
        super().__init__(settings, size, channels, network)

    def suitable(self, hardware: Hardware | None) -> Hardware:
        return hardware_for_tokens(super().suitable(hardware))

    def objective(self, settings: TrainSettings) -> Objective:
        inner = TokenObjective(self.process)

        def corrupt(images: Tensor, *labels: Tensor) -> tuple[Tensor, ...]:
            return inner.corrupt(self.encode(_flipped(images, settings)))

        return Objective(corrupt, inner.loss)

    def footprint(self, hardware: Hardware) -> Footprint:
        network = self.frozen_network(hardware)
        ids = self.encode(torch.zeros(1, *self.image_shape, device=hardware.device))
        return measure_footprint(network, lambda: network(ids, ids[:, 0] + 0.5))

    def encode(self, images: Tensor | Images) -> Tensor:
        return to_levels(images, self.levels).flatten(1)

    def decode(self, ids: Tensor) -> Images:
        """Masked values come out mid-grey."""
        is_mask = ids == PixelTokenizer(self.levels).mask_token_id
        values = torch.where(is_mask, (self.levels - 1) / 2, ids)
        return from_levels(values.view(-1, *self.image_shape), self.levels)


ImageModel = GaussianModel | TokenModel


def build_model(
    settings: ModelSettings,
    size: Size,
    channels: int,
    seed: int = 0,
    table: Schedule | None = None,
    classes: Sequence[object] = (),
) -> ImageModel:
    """An untrained model, whose weights depend on the seed and not on the schedule.

    A `table` stands in for the schedule that the settings name. `condition: labels` needs the
    names of the `classes`.
    """
    named, size = (settings.schedule, settings.T, settings.shift), as_size(size)
    with seeded(seed, "weights"):
        if settings.forward_process.name:
            return TokenModel(settings, size, channels, table or make_keep_schedule(*named))
        known = Classes.for_condition(settings.condition, classes)
        return GaussianModel(settings, size, channels, table or make_schedule(*named), known)
