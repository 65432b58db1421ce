"""Images as a source offers them, and as they are once read."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from diffusion.core.errors import StudyError
from diffusion.sources.archives import Images
from diffusion.sources.names import as_text
from diffusion.sources.stored_arrays import MAX_BYTES, Array

MAX_IMAGES = 1_000_000

Texts = NDArray[np.str_]
Picture = str | bytes | Image.Image  # A file's path, a file's content, or an open image.


class NoImages(StudyError):
    """The file is undamaged, but holds something other than images."""


@dataclass(frozen=True, kw_only=True)
class Piece:
    """Images that are kept in one place, and are not yet read.

    The first `folders` names in `place` are the folders that lead there. For a file of many
    images, the file's name and the name of the array or part in it follow. A missing label is "".
    `side` is the shorter side that the images get by default.
    """

    path: Path
    count: int
    side: int
    place: tuple[str, ...] = ()
    folders: int = 0
    labels: Texts | None = None


@dataclass(frozen=True, kw_only=True)
class ArrayPiece(Piece):
    """`chunks` yields arrays of shape (n, H, W, C)."""

    chunks: Callable[[], Iterator[Array]]
    dtype: np.dtype[np.generic]
    shape: tuple[int, int]
    channels: int
    is_own: bool = False  # Written by this package, so its values need no interpreting.


@dataclass(frozen=True, kw_only=True)
class PicturePiece(Piece):
    """`pictures` yields pairs of a name for error messages and a picture."""

    pictures: Callable[[], Iterable[tuple[str, Picture]]]


@dataclass(frozen=True)
class Collection:
    """For each image, `parts` holds train, validation or test, and `names` a stem for a file.

    A missing label is "". `notes` are sentences on what was converted or left out.
    """

    images: Images
    labels: Texts | None
    parts: Texts
    names: list[str]
    notes: list[str]


@dataclass(frozen=True)
class Originals:
    """Pictures at their own sizes, each of shape (H, W, C), with `names` and `notes` as above.

    `layers` holds, by row, the RGBA pixels of those that have transparent parts.
    """

    images: list[Images]
    layers: dict[int, Images]
    names: list[str]
    notes: list[str]


def check_limits(count: int, values_per_image: int) -> None:
    if count > MAX_IMAGES or count * values_per_image > MAX_BYTES:
        raise StudyError(
            f"{count:,} images of {values_per_image:,} values each are too many: the limits are "
            f"{MAX_IMAGES:,} images and {MAX_BYTES >> 30} GiB; use fewer or smaller images"
        )


def as_labels(values: Array) -> Texts:
    """The same text for 3, 3.0 and b"3"."""
    if values.dtype.kind == "S":
        return np.char.decode(values, "utf-8", "backslashreplace")
    if values.dtype.kind == "f":
        return np.array(["" if np.isnan(x) else f"{x:.15g}" for x in values.tolist()], str)
    return np.array([as_text(str(value)) for value in values.tolist()], str)
