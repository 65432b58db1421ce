"""The dataset and the samples, and their .npz files."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from diffusion.core.errors import StudyError
from diffusion.core.files import atomic_writer
from diffusion.sources.stored_arrays import naming_damage, open_npz

Images = NDArray[np.uint8]
Labels = NDArray[np.int64]

_VERSION = 1
_OPTIONAL = {"reading", "labels"}


@dataclass(frozen=True)
class _Archive:
    def save(self, path: Path) -> None:
        # Damage to a zip's index can hide its last entries, so the optional ones go first.
        names = sorted(vars(self), key=lambda name: name not in _OPTIONAL)
        arrays = {name: array for name in names if (array := getattr(self, name)) is not None}
        with atomic_writer(path) as file:
            np.savez(file, format_version=_VERSION, **arrays)

    @classmethod
    def load(cls, path: Path) -> Self:
        stored = open_npz(path)
        refusal = f"{path} is damaged, or is not a {cls.__name__.lower()} file of format {_VERSION}"
        expected = {"format_version", *(field.name for field in fields(cls))}
        if not expected - _OPTIONAL <= set(stored) <= expected:
            raise StudyError(refusal)
        with naming_damage(path):
            arrays: dict[str, Any] = {name: array.load() for name, array in stored.items()}
        if arrays.pop("format_version").tolist() != _VERSION:
            raise StudyError(refusal)
        if "reading" in arrays:
            arrays["reading"] = tuple(arrays["reading"].tolist())
        return cls(**arrays)


@dataclass(frozen=True)
class Dataset(_Archive):
    """Labels index `classes`. Unlabelled data has one class.

    `reading` says in a few sentences how the data was read.
    """

    train_images: Images
    train_labels: Labels
    held_out_images: Images
    held_out_labels: Labels
    classes: NDArray[np.str_]
    reading: tuple[str, ...] = ()


@dataclass(frozen=True)
class Samples(_Archive):
    """`trajectory` follows the first few samples from noise to image: (frames, few, H, W, C).

    A conditional model's samples have the `labels` that it was asked for.
    """

    images: Images
    trajectory: Images
    labels: Labels | None = None
