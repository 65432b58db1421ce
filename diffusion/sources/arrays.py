"""Images among named arrays: .npz, .npy, .mat and IDX files, and CIFAR-10's binary archive."""

import glob
import math
import re
import tarfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from diffusion.core.errors import StudyError
from diffusion.core.shapes import Size, sides
from diffusion.sources.collection import ArrayPiece, NoImages, Texts, as_labels, check_limits
from diffusion.sources.names import IMAGE_WORDS, LABEL_WORDS, listed, part_named, subject, words
from diffusion.sources.stored_arrays import Array, StoredArray, in_memory, open_idx

_SHAPES = "(N, H, W), (N, H, W, C), (N, C, H, W) or (N, pixels of a square or of data.size)"


def flat_shape(length: int, size: Size | None) -> tuple[int, int, int] | None:
    """(H, W, C) of an image of so many values: of `size`, or else a square of 8 pixels or more."""
    if size and length in (pixels := math.prod(sides(size)), 3 * pixels):
        return *sides(size), length // pixels
    for channels in (1, 3):
        side = math.isqrt(length // channels)
        if side >= 8 and channels * side**2 == length:
            return side, side, channels
    return None


def _image_shape(shape: tuple[int, ...], size: Size | None) -> tuple[int, int, int] | None:
    """(H, W, C) of the images in a batch of this shape."""
    match shape:
        case (0, *_):
            return None
        case (_, length) if flat := flat_shape(length, size):
            return flat
        case (_, height, width) if min(height, width) > 4:
            return height, width, 1
        case (_, height, width, 1 | 3 | 4 as channels) if min(height, width) > 4:
            return height, width, channels
        case (_, 1 | 3 | 4 as channels, height, width) if min(height, width) > 4:
            return height, width, channels
    return None


def as_batch(array: StoredArray, among_many: bool, size: Size | None) -> StoredArray:
    """Give the array a first axis of length 1 if it is a single image, as a .npy may be."""
    match array.shape:
        case (height, width) if height == width <= 512:
            pass
        case (height, width) if (height, width) == size:
            pass
        case (height, width) if 8 <= min(height, width) <= max(height, width) <= 512:
            if flat_shape(width, size) or _is_labels(array.path.stem):
                return array
        case (height, width, 1 | 3 | 4) if min(height, width) > 4:
            pass
        case (3, _, _) if among_many:
            pass
        case _:
            return array
    return replace(array, shape=(1, *array.shape), load=lambda: array.whole()[None], stream=None)


def array_piece(
    array: StoredArray, name: str, labels: Texts | None, size: Size | None = None
) -> ArrayPiece:
    shape = _image_shape(array.shape, size)
    if shape is None or array.dtype.kind not in "buif":
        raise NoImages(f"{array.path}: images must have shape {_SHAPES}, not {array.shape}")
    height, width, channels = shape

    def chunks() -> Iterator[Array]:
        is_planar = array.shape[1:] == (channels, height, width)
        for index, chunk in enumerate(array.chunks()):
            if index == 0 and chunk.ndim == 2 and channels == 3:
                is_planar = _is_planar(chunk[:256], height, width)
            if is_planar:
                yield chunk.reshape(-1, channels, height, width).transpose(0, 2, 3, 1)
            else:
                yield chunk.reshape(-1, *shape)

    return ArrayPiece(
        path=array.path,
        place=(name,),
        count=array.shape[0],
        side=min(height, width),
        labels=labels,
        chunks=chunks,
        dtype=array.dtype,
        shape=(height, width),
        channels=channels,
    )


def _is_planar(rows: Array, height: int, width: int) -> bool:
    """CIFAR and ImageNet32 store red, then green, then blue; `reshape(N, -1)` interleaves them.

    Read in the wrong order, an image's neighbouring pixels differ far more.
    """

    def roughness(images: Array, *axes: int) -> float:
        return sum(float(np.abs(np.diff(images, axis=axis)).mean()) for axis in axes)

    values = rows.astype(np.float32)
    planes, pixels = values.reshape(-1, 3, height, width), values.reshape(-1, height, width, 3)
    return roughness(planes, 2, 3) <= roughness(pixels, 1, 2)


def pieces_among(
    arrays: Mapping[str, StoredArray],
    source: Path,
    size: Size | None,
    notes: list[str],
    are_files: bool = False,
) -> list[ArrayPiece]:
    """The arrays that hold images, each with the labels that go by the same name."""
    shaped = [
        name
        for name, array in arrays.items()
        if _image_shape(array.shape, size)
        and array.dtype.kind in "buif"
        and not (_is_labels(name) and len(arrays) > 1)
    ]
    if not shaped:
        found = listed(f"{name} {array.shape}" for name, array in arrays.items())
        if any(array.dtype.hasobject for array in arrays.values()):
            found += ", and pickled objects are never read"
        raise NoImages(f"{source} needs plain arrays of shape {_SHAPES}; it has {found or 'none'}")
    # Beside `x_train`, such arrays as `train_masks` and `trajectory` are something else.
    named = [name for name in shaped if IMAGE_WORDS & set(words(name)) or not subject(name)]
    if are_files and not any(IMAGE_WORDS & set(words(name)) for name in shaped):
        named = shaped
    # But more images of the same shape, and not one for each, may be a part under an odd name.
    shapes = {arrays[name].shape for name in named}
    alike = {shape[1:] for shape in shapes}
    named += [
        name
        for name in shaped
        if (shape := arrays[name].shape) not in shapes and shape[1:] in alike and shape[0] > 1
    ]
    pieces, used = [], {"format_version", "trajectory", "reading"}
    for name, partner in _partners(named or shaped, arrays).items():
        check_limits(count := arrays[name].shape[0], 1)
        labels = _labels(arrays[partner], count) if partner else None
        used |= {name, partner} if partner and labels is not None else {name}
        piece = array_piece(arrays[name], name, labels, size)
        pieces.append(replace(piece, is_own="format_version" in arrays))
    if len(pieces) > 1 and not all(part_named(*piece.place) for piece in pieces) and not are_files:
        notes.append(f"Arrays that were read: {listed(piece.place[0] for piece in pieces)}.")
    if unused := [name for name in arrays if name not in used]:
        notes.append(f"Arrays that were not used: {listed(unused)}.")
    return pieces


def _is_labels(name: str) -> bool:
    found = set(words(name)) - {"data"}  # `label_data` holds labels.
    return bool(found & LABEL_WORDS) and not found & IMAGE_WORDS


def _partners(images: list[str], arrays: Mapping[str, StoredArray]) -> dict[str, str | None]:
    """The name of the labels of each array of images. `arr_1` labels `arr_0`."""

    def identity(name: str) -> object:
        rest = [word for word in subject(name) if word not in LABEL_WORDS | {"fine"}]
        return part_named(name), tuple(rest), tuple(re.findall(r"\d+", name))

    def partner(name: str) -> str | None:
        if unnamed := re.fullmatch(r"arr_(\d+)", name):
            array = arrays.get(following := f"arr_{int(unnamed[1]) + 1}")
            return following if array and array.shape[:1] == arrays[name].shape[:1] else None
        return offered.get(identity(name)) or offered.get((part_named(name), (), ()))

    offered = {identity(name): name for name in reversed(list(arrays)) if _is_labels(name)}
    return {name: partner(name) for name in images}


def _labels(array: StoredArray, count: int) -> Texts | None:
    """From (N,), (N, 1) or one-hot rows. Masks and several labels an image give None."""
    if array.dtype.hasobject or len(array.shape) > 2:
        return None
    values = array.whole()
    if values.size == count:
        return as_labels(values.ravel())
    if values.shape[:1] != (count,):
        raise StudyError(f"{array.path}: there must be one label for each image, or no labels")
    is_one_hot = ((values == 1).sum(1) == 1).all() and ((values != 0).sum(1) == 1).all()
    return as_labels(values.argmax(1)) if is_one_hot else None


def idx_pieces(folder: Path) -> list[ArrayPiece]:
    """Files named as MNIST's are. An unpacked file is preferred to its .gz."""
    found = sorted(filter(Path.is_file, folder.glob("[!.]*images?idx3-ubyte*")), reverse=True)
    files = {file.name.partition("images")[0]: file for file in found}
    if len({subject(prefix) for prefix in files}) > 1:
        raise StudyError(f"{folder} holds several IDX datasets; give each a folder of its own")
    pieces = []
    for prefix, file in files.items():
        images = open_idx(file)
        check_limits(images.shape[0], 1)
        partners = sorted(filter(Path.is_file, folder.glob(glob.escape(prefix) + "labels*")))
        labels = _labels(open_idx(partners[0]), images.shape[0]) if partners else None
        pieces.append(array_piece(images, prefix.strip("-_."), labels))
    return pieces


def cifar10_pieces(path: Path) -> list[ArrayPiece]:
    """The binary edition, which needs no unpickling. A record is a label and 3×32×32 values."""
    pieces = []
    with tarfile.open(path) as archive:
        for member in archive:
            if member.name.endswith(".bin") and (file := archive.extractfile(member)):
                rows = np.frombuffer(file.read(), np.uint8).reshape(-1, 3073)
                images = in_memory(path, rows[:, 1:].reshape(-1, 3, 32, 32))
                pieces.append(array_piece(images, Path(member.name).stem, as_labels(rows[:, 0])))
    return sorted(pieces, key=lambda piece: piece.place)
