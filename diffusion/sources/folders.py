"""A folder of image files, whose subfolders are classes."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from diffusion.core.bars import progress_bar
from diffusion.core.errors import StudyError
from diffusion.sources.collection import Collection, check_limits
from diffusion.sources.pictures import read_picture

# HEIC is listed so that such photos are named as unreadable, and not passed over in silence.
_ENDINGS = ".avif .bmp .gif .heic .jfif .jpeg .jpg .pbm .pgm .png .ppm .tga .tif .tiff .webp"
_LITTER = ("__MACOSX", "@eaDir", "$RECYCLE.BIN")
_SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation"}


def image_files(folder: Path) -> list[Path]:
    files = sorted(_walk(folder), key=lambda file: file.parts)
    if not files:
        raise StudyError(f"{folder} holds no images (looked for {_ENDINGS}) and no IDX files")
    return files


def _walk(folder: Path) -> Iterator[Path]:
    endings = tuple(_ENDINGS.split())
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


def read_folder(folder: Path, files: list[Path], size: int) -> Collection:
    check_limits(len(files), size * size * 3)
    images = np.empty((len(files), size, size, 3), np.uint8)
    with progress_bar("reading images", len(files)) as bar:
        for index, file in enumerate(files):
            images[index] = read_picture(file, size)
            bar.update()
    depth = len(folder.parts)
    return Collection(images, np.array([_class_name(file.parts[depth:-1]) for file in files]))


def _class_name(subfolders: tuple[str, ...]) -> str:
    """train/cat and test/cat are both `cat`. Images outside any class folder form one class."""
    return next((name for name in subfolders if name.lower() not in _SPLITS), "(no folder)")
