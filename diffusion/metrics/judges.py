"""A judge turns images into features. Here are the known kinds, and a judge's file."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn

from diffusion.core.errors import StudyError
from diffusion.core.randomness import seeded
from diffusion.core.registry import Registry
from diffusion.core.shapes import Size, as_size, sides
from diffusion.core.tensor_files import TensorFormat
from diffusion.metrics import judge_networks
from diffusion.metrics.pretrained import Pretrained, check_pretrained
from diffusion.settings.judges import JudgeSettings
from diffusion.sources import Images
from diffusion.sources.pixels import images_per_batch, to_unit_range

MAX_FEATURES = 8192
CLASSIFIERS = ("conv", "dense", "pooled", "published")
_FORMAT = TensorFormat("feature net", 1)

# An entry takes the images' size (a number for squares, or else a pair), channels, and its options.
JUDGES: Registry[Callable[..., Callable[[Tensor], Tensor]]] = Registry("judge")
register_judge = JUDGES.decorator
JUDGES.add("conv", judge_networks.conv)
JUDGES.add("dense", judge_networks.dense)
JUDGES.add("pooled", judge_networks.pooled)
JUDGES.add("published", judge_networks.pooled)
JUDGES.add("random", judge_networks.RandomFilters)
JUDGES.add("pretrained", Pretrained)


def check_judge(entry: JudgeSettings) -> None:
    """Refuse an unknown name or option, without building or downloading anything."""
    JUDGES.check_options(entry.name, 2, entry.options)
    if entry.name == "pretrained":
        check_pretrained(entry.options["model"], entry.options.get("size"))


class Judge(nn.Module):
    """With `classes`, it has a head that tells apart each class in each of `turns` orientations."""

    def __init__(
        self,
        kind: str,
        size: Size,
        channels: int,
        classes: list[str],
        turns: int = 1,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__()
        self.kind, self.size, self.channels = kind, as_size(size), channels
        self.classes, self.turns, self.options = classes, turns, dict(options or {})
        self.register_buffer("_on_device", torch.empty(0), persistent=False)
        # A network may keep random numbers outside its weights, so it is always built alike.
        with seeded("judge"):
            self.body = JUDGES.build(kind, (self.size, channels), self.options)
            if classes:
                self.head = nn.Linear(judge_networks.FEATURES, turns * len(classes))
        if not callable(self.body):
            raise StudyError(f"the judge {kind} should return a module or a function of images")
        if JUDGES.is_built_in(kind):
            self.to(memory_format=torch.channels_last)
        self.eval()

    @property
    def device(self) -> torch.device:
        return self.get_buffer("_on_device").device

    def forward(self, x: Tensor) -> Tensor:
        logits: Tensor = self.head(self.body(x))
        return logits

    @torch.no_grad()
    def features(self, images: Images) -> Tensor:
        """Features (N, D). Always in float32, so that the precision is no part of the score."""
        wanted = (*sides(self.size), self.channels)
        if images.shape[1:] != wanted:
            raise StudyError(f"the judge takes images of shape {wanted}, not {images.shape[1:]}")
        batches = torch.as_tensor(images).split(images_per_batch(images.shape, self.device))
        return torch.cat([self._encode(to_unit_range(batch.to(self.device))) for batch in batches])

    def _encode(self, x: Tensor) -> Tensor:
        features = torch.as_tensor(self.body(x.contiguous(memory_format=self._layout())))
        if (
            features.ndim != 2
            or len(features) != len(x)
            or not 0 < features.shape[1] <= MAX_FEATURES
        ):
            raise StudyError(
                f"the judge {self.kind} gave features of shape {(*features.shape,)} for {len(x)} "
                f"images; it should give a row for each, of at most {MAX_FEATURES:,} values"
            )
        if not features.isfinite().all():
            raise StudyError(f"the judge {self.kind} gave features that are not finite")
        return features.cpu().float()

    def _layout(self) -> torch.memory_format:
        """A plugin gets the usual layout, on which `view` works."""
        return torch.channels_last if JUDGES.is_built_in(self.kind) else torch.contiguous_format

    @torch.no_grad()
    def classify(self, features: Tensor) -> Tensor:
        logits: Tensor = self.head(features.to(self.device))
        return logits.argmax(1).cpu() % len(self.classes)

    def save(self, path: Path) -> None:
        keys = ("kind", "size", "channels", "classes", "turns", "options")
        # Copies, because safetensors refuses weights that two layers share.
        weights = {name: tensor.clone() for name, tensor in self.state_dict().items()}
        _FORMAT.save(path, weights, {key: getattr(self, key) for key in keys})

    @classmethod
    def load(cls, path: Path) -> Self:
        tensors, details = _FORMAT.load(path)
        judge = cls(**details)
        try:
            judge.load_state_dict(tensors)
        except RuntimeError as error:
            raise StudyError(
                f"{path} is damaged, or no longer fits the judge {judge.kind}"
            ) from error
        return judge
