"""From the `data` settings to a dataset with a held-out part."""

import hashlib
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from diffusion.core.errors import StudyError
from diffusion.settings import DataSettings
from diffusion.settings.data import MAX_IMAGE_SIZE
from diffusion.sources import arrays, downloads, folders, pictures
from diffusion.sources.archives import Dataset, Images
from diffusion.sources.collection import Collection, check_limits

MIN_IMAGES = 500
MAX_CLASSES = 5000
DEFAULT_FILE_SIZE = 32
# A covariance of 64 features needs more images than that, and gains little beyond 10,000.
_MIN_HELD_OUT, _MAX_HELD_OUT = 100, 10_000


def check_source(settings: DataSettings) -> None:
    """Refuse a path that is missing, or that would be ignored."""
    is_default = re.fullmatch(r"(\.\./)*data/mnist/?", settings.path)
    if settings.name in ("fashion-mnist", "cifar10") and not is_default:
        raise StudyError(
            f"data.path: {settings.name} is downloaded, not read from {settings.path}; "
            "to read that path, set data.name to folder"
        )
    if not Path(settings.path).exists():
        hint = " (DVC does not expand ~)" if settings.path.startswith("~") else ""
        raise StudyError(f"data.path: {settings.path} does not exist{hint}")


def load_dataset(settings: DataSettings, download_folder: Path) -> Dataset:
    check_source(settings)
    path = Path(settings.path)
    if settings.name == "cifar10":
        found = arrays.read_cifar10(downloads.download_cifar10(download_folder))
        found = _conformed(found, settings.size, settings.channels)
    else:
        if settings.name == "mnist":
            downloads.verify_mnist(path)
        elif settings.name == "fashion-mnist":
            path = downloads.download_fashion_mnist(download_folder / settings.name)
        found = read_images(path, settings.size, settings.channels, at_least=MIN_IMAGES)
    images = found.images
    if (brightest := images.max()) < 32:
        raise StudyError(
            f"{path}: the brightest pixel is {brightest} of 255. Scale images of 0 and 1, or of "
            "12 bits, to the full range of their type"
        )
    given = np.zeros(len(images), int) if found.labels is None else found.labels
    classes, labels = np.unique(given, return_inverse=True)
    if len(classes) > min(MAX_CLASSES, len(images) // 2):
        raise StudyError(
            f"{path} has {len(classes):,} classes for {len(images):,} images; the limit is "
            f"{MAX_CLASSES:,}, with two images a class on average. Merge them or drop the labels"
        )
    train, held_out = np.split(np.arange(len(images)), [len(images) - found.test_count])
    tested = {images[row].tobytes() for row in held_out}
    train = train[[images[row].tobytes() not in tested for row in train]]
    if min(len(train), len(held_out)) < _MIN_HELD_OUT:
        train, held_out = _split(images, np.arange(len(images)))
    if settings.held_out == "validation":
        train, held_out = _split(images, train)
    names = classes.astype(str)
    return Dataset(images[train], labels[train], images[held_out], labels[held_out], names)


def read_images(path: Path, size: int | None, channels: int | None, at_least: int) -> Collection:
    """Read a folder of images, a folder of IDX files or a .npz, as squares of one size."""
    if not path.exists():
        raise StudyError(f"{path} does not exist")
    if path.is_file():
        found = arrays.read_npz_images(path)
    elif arrays.idx_image_files(path):
        found = arrays.read_idx_folder(path)
    else:
        files = folders.image_files(path)
        _require(path, len(files), at_least)
        found = folders.read_folder(files, size or DEFAULT_FILE_SIZE)
    _require(path, len(found.images), at_least)
    return _conformed(found, size, channels)


def _require(path: Path, count: int, at_least: int) -> None:
    if count < at_least:
        raise StudyError(f"{path} has {count} images; a meaningful score needs {at_least} or more")


def _conformed(found: Collection, size: int | None, channels: int | None) -> Collection:
    images = found.images
    size = size or min(images.shape[1:3])
    if not 8 <= size <= MAX_IMAGE_SIZE:
        raise StudyError(f"the images are {size} pixels wide; set data.size, 8 to {MAX_IMAGE_SIZE}")
    if images.shape[1:3] != (size, size) or images.shape[3] == 4:
        check_limits(len(images), size * size * 3)
        images = np.stack([pictures.fitted(pictures.as_picture(image), size) for image in images])
    return replace(found, images=pictures.with_channels(images, channels))


def _split(images: Images, rows: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Hold out a random fifth of the rows, and shuffle both parts.

    The order comes from a keyed hash of the pixels. It so ignores file names, and puts all the
    copies of an image on the same side.
    """
    keys = np.array([hashlib.sha256(b"split 0" + images[row].tobytes()).digest() for row in rows])
    order = keys.argsort(kind="stable")
    wanted = min(max(len(rows) // 5, _MIN_HELD_OUT), _MAX_HELD_OUT, len(rows))
    cut = int(np.searchsorted(keys[order], keys[order[wanted - 1]], side="right"))
    distinct = [len(np.unique(keys[part])) for part in np.split(order, [cut])]
    if min(distinct) <= 64:
        raise StudyError(
            f"only {sum(distinct)} of {len(rows)} images differ (transparent parts count as "
            "white): too few for a meaningful score"
        )
    return rows[order[cut:]], rows[order[:cut]]
