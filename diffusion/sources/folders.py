"""A folder of image files, whose subfolders are classes."""

import itertools
import logging
import os
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from diffusion.core.bars import progress_bar
from diffusion.core.errors import StudyError
from diffusion.sources.collection import Collection, check_limits
from diffusion.sources.pictures import read_picture

# HEIC and JPEG XL are listed so that such photos are named as unreadable, and not passed over.
ENDINGS = (
    ".avif .bmp .gif .heic .heif .jfif .jp2 .jpe .jpeg .jpg .jxl "
    ".pbm .pgm .png .pnm .ppm .tga .tif .tiff .webp"
)
_LITTER = ("__MACOSX", "@eaDir", "$RECYCLE.BIN")
_SPLIT_NAME = re.compile(r"(?<![a-z])((train|test)(ing)?|val|valid|validation)(?![a-z])", re.I)


def image_files(folder: Path) -> list[Path]:
    files = sorted(_walk(folder), key=lambda file: file.parts)
    if not files:
        raise StudyError(
            f"{folder} holds no image files; for a .npz give the file itself, and for IDX files "
            "the folder that they are directly in"
        )
    return files


def _walk(folder: Path) -> Iterator[Path]:
    endings = tuple(ENDINGS.split())
    for entry in list(os.scandir(folder)):
        if entry.name.startswith(".") or entry.name in _LITTER:
            continue
        if entry.is_dir():
            if entry.is_symlink():
                raise StudyError(
                    f"{entry.path} links to a folder, in which DVC would not see changes; "
                    "copy it, or link its files one by one"
                )
            yield from _walk(Path(entry.path))
        elif entry.name.lower().endswith(endings):
            yield Path(entry.path)


def read_folder(files: list[Path], size: int) -> Collection:
    check_limits(len(files), size * size * 3)
    images = np.empty((len(files), size, size, 3), np.uint8)
    with progress_bar("reading images", len(files)) as bar:
        for index, file in enumerate(files):
            images[index] = read_picture(file, size)
            bar.update()
    return Collection(images, _class_names(files))


def _class_names(files: list[Path]) -> NDArray[np.str_] | None:
    """The first level of folders that tells files apart, unless it only tells train from test."""
    for depth in itertools.count():
        names = [file.parts[depth] if depth < len(file.parts) - 1 else "" for file in files]
        folders = set(names) - {""}
        if "" in names:
            if folders:
                stray = files[names.index("")]
                logging.warning(
                    "%s is in no class folder, so all images count as unlabelled", stray
                )
            break
        if len(folders) > 1 and not all(map(_SPLIT_NAME.search, folders)):
            return np.array(names)
    return None
