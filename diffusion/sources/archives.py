"""The dataset and the samples, and their .npz files."""

import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from diffusion.core.errors import StudyError
from diffusion.core.files import atomic_writer

Images = NDArray[np.uint8]
Labels = NDArray[np.int64]


@contextmanager
def open_npz(path: Path) -> Iterator[Mapping[str, NDArray[Any]]]:
    """Each array is read when it is asked for."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            if archive.zip and not all(name.endswith(".npy") for name in archive.zip.namelist()):
                raise ValueError("it holds other files; unzip it")
            yield archive
    except StudyError:
        raise
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError) as error:
        raise StudyError(f"{path} is not a readable .npz of plain arrays: {error}") from error


@dataclass(frozen=True)
class _Archive:
    VERSION: ClassVar[int] = 1

    def save(self, path: Path) -> None:
        with atomic_writer(path) as file:
            np.savez(file, format_version=self.VERSION, **vars(self))

    @classmethod
    def load(cls, path: Path) -> Self:
        with open_npz(path) as archive:
            arrays = dict(archive)
        version = arrays.pop("format_version", None)
        if version != cls.VERSION or set(arrays) != {field.name for field in fields(cls)}:
            raise StudyError(f"{path} is not a {cls.__name__.lower()} file of format {cls.VERSION}")
        return cls(**arrays)


@dataclass(frozen=True)
class Dataset(_Archive):
    """Labels index `classes`. Unlabelled data has one class."""

    train_images: Images
    train_labels: Labels
    held_out_images: Images
    held_out_labels: Labels
    classes: NDArray[np.str_]


@dataclass(frozen=True)
class Samples(_Archive):
    """`trajectory` follows the first few samples from noise to image: (frames, few, H, W, C)."""

    images: Images
    trajectory: Images
