"""A judge together with what it makes of a dataset's real images, and their files."""

from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch
from torch import Tensor

from diffusion.core.files import write_json
from diffusion.core.hardware import Hardware
from diffusion.core.randomness import seeded, seeded_generator
from diffusion.core.tensor_files import TensorFormat
from diffusion.metrics.distances import Moments
from diffusion.metrics.examination import examine, sampling_biases
from diffusion.metrics.judge_training import spare_rows, train_judge
from diffusion.metrics.judges import Judge
from diffusion.settings.judges import JudgeSettings
from diffusion.sources import Dataset, Images
from diffusion.sources.pixels import quantised

_FORMAT = TensorFormat("set of real features", 1)
_FLOOR_DRAWS = 10
_EXAMINED_IMAGES = 8192


@dataclass
class Scorer:
    """With `levels`, real images are first quantised, as a token model's samples are.

    A judge of release 0.1.0 has no `outcome`, and learnt from the spare images too.
    """

    label: str
    judge: Judge
    dataset: Dataset
    outcome: dict[str, Any] | None = None
    features: dict[str, Tensor] = field(default_factory=dict)
    _moments: dict[int | None, Moments] = field(default_factory=dict)
    _floors: dict[tuple[int, int | None], float] = field(default_factory=dict)

    def scored(self, images: Images) -> Images:
        """The samples that count: all of them, or the first 256 for the `published` judge."""
        return images[:256] if self.judge.kind == "published" else images

    def real(self, part: str, levels: int | None = None) -> Tensor:
        """The features of the `held_out` or the `spare` images, computed once."""
        if (key := f"{part}.{levels}") not in self.features:
            images = self.dataset.held_out_images
            if part == "spare":
                images = self.dataset.train_images[spare_rows(self.dataset)[0].numpy()]
            self.features[key] = self.judge.features(quantised(images, levels))
        return self.features[key]

    def reference(self, levels: int | None = None) -> Tensor:
        """The features that samples are scored against."""
        return self.real("held_out", levels)[: 2048 if self.judge.kind == "published" else None]

    def distance(
        self, features: Tensor, levels: int | None = None, weights: Tensor | None = None
    ) -> float:
        if levels not in self._moments:
            self._moments[levels] = Moments.of(self.reference(levels))
        return Moments.of(features, weights).distance(self._moments[levels])

    def floor(self, count: int, levels: int | None = None) -> float:
        """The distance of `count` fresh real images: the best that a model can expect."""
        if (count, levels) not in self._floors:
            with seeded("floor"):
                self._floors[count, levels] = self._floor(count, levels)
        return self._floors[count, levels]

    def _floor(self, count: int, levels: int | None) -> float:
        if self.outcome is None:
            reference = self.reference(levels)
            return fmean(sampling_biases(reference)) * (1 / count + 1 / len(reference))
        spare = self.real("spare", levels)
        if count <= len(spare):
            draws = spare.split(count)[: min(len(spare) // count, _FLOOR_DRAWS)]
            return fmean(self.distance(draw, levels) for draw in draws)
        # Too few are spare. The distance is a + b/N, so extrapolate from half of them and all.
        halves = (half for _ in range(3) for half in spare[torch.randperm(len(spare))].chunk(2))
        whole, share = self.distance(spare, levels), len(spare) / count
        gain = fmean(self.distance(half, levels) for half in halves) - whole
        return max(whole - gain * (1 - share), whole * share)


def prepare_judge(
    entry: JudgeSettings,
    dataset: Dataset,
    steps: int,
    hardware: Hardware,
    folder: Path | None = None,
    progress_file: Path | None = None,
) -> Scorer:
    """Train or load the judge and examine it. With a `folder`, write `<label>.*` there."""
    judge = train_judge(entry, dataset, steps, hardware, progress_file)
    scorer = Scorer(entry.label, judge, dataset)
    scorer.outcome = _use_of_labels(scorer) | _examination(scorer)
    if folder:
        judge.save(folder / f"{entry.label}.safetensors")
        _FORMAT.save(folder / f"{entry.label}.real.safetensors", scorer.features, scorer.outcome)
        write_json(folder / f"{entry.label}.outcome.json", scorer.outcome)
    return scorer


def load_judge(
    folder: Path, label: str, dataset: Dataset, device: torch.device | str = "cpu"
) -> Scorer:
    judge = Judge.load(folder / f"{label}.safetensors").to(device)
    if not (folder / f"{label}.outcome.json").exists():
        return Scorer(label, judge, dataset)
    features, outcome = _FORMAT.load(folder / f"{label}.real.safetensors")
    return Scorer(label, judge, dataset, outcome, features)


def stored_judges(folder: Path) -> list[str]:
    """The labels that `load_judge` can open."""
    return sorted(file.stem for file in folder.glob("*.safetensors") if "." not in file.stem)


def _use_of_labels(scorer: Scorer) -> dict[str, Any]:
    judge, dataset = scorer.judge, scorer.dataset
    used, accuracy = bool(judge.classes) and judge.turns == 1, None
    if used:
        guesses = judge.classify(scorer.real("held_out")).numpy()
        accuracy = float((guesses == dataset.held_out_labels).mean())
    return {
        "features": scorer.real("held_out").shape[1],
        "accuracy": accuracy,
        "labels_used": used,
        "labels_unlearnable": judge.turns > 1 and len(dataset.classes) > 1,
    }


def _examination(scorer: Scorer) -> dict[str, Any]:
    """Examine on the spare images, topped up with held-out images if there are too few."""
    dataset, spare = scorer.dataset, spare_rows(scorer.dataset)[0].numpy()
    order = torch.randperm(len(dataset.held_out_images), generator=seeded_generator("examined"))
    more = order[: max(_EXAMINED_IMAGES - len(spare), 0)].numpy()
    return examine(
        scorer.judge,
        np.concatenate([dataset.train_images[spare], dataset.held_out_images[more]]),
        np.concatenate([dataset.train_labels[spare], dataset.held_out_labels[more]]),
        torch.cat([scorer.real("spare"), scorer.real("held_out")[more]]),
    )
