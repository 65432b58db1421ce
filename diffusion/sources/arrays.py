"""Images kept as arrays: IDX files, .npz files and CIFAR-10's binary archive."""

import glob
import gzip
import math
import tarfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from diffusion.core.errors import StudyError
from diffusion.sources.archives import Images, open_npz
from diffusion.sources.collection import Collection, check_limits

_Part = tuple[NDArray[Any], NDArray[Any] | None]


def idx_image_files(folder: Path) -> list[Path]:
    """The training file, then the test file if there is one. A .gz yields to its unpacked copy."""
    found = sorted(filter(Path.is_file, folder.glob("[!.]*images?idx3-ubyte*")), reverse=True)
    files = {file.name.partition("images")[0]: file for file in found}
    tests = [file for prefix, file in files.items() if "t10k" in prefix or "test" in prefix]
    trains = [file for file in files.values() if file not in tests]
    if len(trains) > 1 or len(tests) > 1:
        raise StudyError(f"{folder} holds several IDX datasets; give each a folder of its own")
    return trains + tests


def read_idx_folder(folder: Path) -> Collection:
    parts: list[_Part] = []
    for file in idx_image_files(folder):
        prefix = file.name.partition("images")[0] + "labels"
        labels = sorted(filter(Path.is_file, folder.glob(glob.escape(prefix) + "*")))
        parts.append((_read_idx(file), _read_idx(labels[0]) if labels else None))
    return _joined(folder, parts)


def _read_idx(path: Path) -> NDArray[np.uint8]:
    """Two zero bytes, 8 for uint8, the number of axes, each axis's length, then the values."""
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            magic = file.read(4)
            if magic not in (b"\0\0\x08\x01", b"\0\0\x08\x03"):
                raise ValueError("its header is not that of uint8 labels or images")
            shape = np.frombuffer(file.read(4 * magic[3]), ">u4", magic[3]).tolist()
            check_limits(shape[0], math.prod(shape[1:]))
            return np.frombuffer(file.read(), np.uint8).reshape(shape)
    except (gzip.BadGzipFile, EOFError, zlib.error, ValueError) as error:
        raise StudyError(f"cannot read the IDX file {path}: {error}") from error


def read_npz_images(path: Path) -> Collection:
    with open_npz(path) as archive:
        keys = {key.lower(): key for key in archive}

        def first(*names: str) -> NDArray[Any] | None:
            return next((archive[keys[name]] for name in names if name in keys), None)

        if (images := first("images", "x", *(keys if len(keys) == 1 else ()))) is not None:
            return _joined(path, [(images, first("labels", "label", "targets", "y"))])
        parts: list[_Part] = [
            (images, first(f"y_{split}", f"{split}_labels"))
            for split in ("train", "test")
            if (images := first(f"x_{split}", f"{split}_images")) is not None
        ]
    if not parts:
        found = ", ".join(list(keys.values())[:10])
        raise StudyError(f"{path} needs an array named images or x_train; it has {found}")
    return _joined(path, parts)


def read_cifar10(path: Path) -> Collection:
    """The binary edition, whose records are a label and 3×32×32 values. The other is a pickle."""
    batches = {}
    with tarfile.open(path) as archive:
        for member in archive:
            if member.name.endswith(".bin") and (file := archive.extractfile(member)):
                batches[member.name] = np.frombuffer(file.read(), np.uint8).reshape(-1, 3073)
    *train, test = (batches[name] for name in sorted(batches))
    splits = (np.concatenate(train), test)
    return _joined(path, [(rows[:, 1:].reshape(-1, 3, 32, 32), rows[:, 0]) for rows in splits])


def _joined(path: Path, parts: Sequence[_Part]) -> Collection:
    images = [_as_images(path, values) for values, _ in parts]
    if len({part.shape[1:] for part in images}) > 1:
        raise StudyError(f"{path}: the training and test images differ in shape")
    check_limits(sum(map(len, images)), images[0][0].size)
    labels = [given.ravel() for _, given in parts if given is not None]
    if labels and [part.shape for part in labels] != [part.shape[:1] for part in images]:
        raise StudyError(f"{path}: there must be one label for each image, or no labels")
    test_count = len(images[1]) if len(images) > 1 else 0
    return Collection(
        np.concatenate(images), np.concatenate(labels) if labels else None, test_count
    )


def _as_images(path: Path, values: NDArray[Any]) -> Images:
    shape = values.shape
    if values.ndim == 3:
        values = values[..., None]
    elif values.ndim == 4 and shape[1] in (1, 3) and shape[3] > 4:
        values = values.transpose(0, 2, 3, 1)
    if values.ndim != 4 or values.shape[3] not in (1, 3, 4) or values.size == 0:
        raise StudyError(f"{path}: images must have shape (N, H, W) or (N, H, W, C), not {shape}")
    if values.dtype.kind in "iu" and 0 <= values.min() <= values.max() <= 255:
        return values.astype(np.uint8, copy=False)
    # Floats might mean [0, 1], [-1, 1] or [0, 255], and a wrong guess would spoil the score.
    raise StudyError(
        f"{path}: pixels must be whole numbers from 0 to 255; these are {values.dtype}"
    )
