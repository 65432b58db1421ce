"""The one reader: any source of images, as 8-bit squares of one size."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import cast

import numpy as np
from PIL import Image

from diffusion.core.errors import StudyError
from diffusion.settings.data import MAX_IMAGE_SIZE
from diffusion.sources.arrays import array_piece
from diffusion.sources.collection import ArrayPiece, Collection, PicturePiece, Piece
from diffusion.sources.decoding import Decoder
from diffusion.sources.folders import DEFAULT_FILE_SIZE, find_pieces
from diffusion.sources.layout import arrange
from diffusion.sources.names import listed
from diffusion.sources.pictures import with_channels
from diffusion.sources.ranges import Range, refuse_if_dim
from diffusion.sources.stored_arrays import Array, in_memory

Source = str | os.PathLike[str] | Image.Image | Array


def read_images(
    source: Source | Sequence[Source],
    size: int | None = None,
    channels: int | None = None,
    at_least: int = 1,
    *,
    splits: Mapping[str, str] | None = None,
    value_range: Range | None = None,
) -> Collection:
    """Read a file, a folder or a PIL image, or a list of these and of single images as arrays.

    `splits` and `value_range` are `data.splits` and `data.range`. Pass `splits={}` for all the
    images, whatever the names of their folders.
    """
    is_many = isinstance(source, Sequence | np.ndarray) and not isinstance(source, str)
    sources: list[object] = list(cast(Sequence[Source], source)) if is_many else [source]
    paths = [str(one) for one in sources if isinstance(one, str | os.PathLike)]
    name = listed(paths, 2) or "the images"
    if not sources:
        raise StudyError("no images were given")
    notes: list[str] = []
    pieces = [piece for one in sources for piece in _pieces(one, notes)]
    found = read_pieces(name, pieces, size, channels, splits, value_range, notes)
    if (count := len(found.images)) < at_least:
        raise StudyError(f"{name} has {count} images; a meaningful score needs {at_least} or more")
    are_own = all(isinstance(piece, ArrayPiece) and piece.is_own for piece in pieces)
    if paths and not value_range and not are_own:
        refuse_if_dim(found.images, name)
    return found


def _pieces(source: object, notes: list[str]) -> Sequence[Piece]:
    if isinstance(source, str | os.PathLike):
        return find_pieces(Path(source).expanduser(), notes)
    path = Path("an image")
    if isinstance(source, Image.Image):
        pictures = [("that was given", source)]
        return [PicturePiece(path=path, count=1, side=DEFAULT_FILE_SIZE, pictures=lambda: pictures)]
    if isinstance(source, np.ndarray):
        return [array_piece(in_memory(path, source[None]), "", None)]
    raise StudyError(
        f"an image must be a path, a PIL image or an array, not {type(source).__name__}"
    )


def read_pieces(
    name: str,
    pieces: Sequence[Piece],
    size: int | None,
    channels: int | None,
    splits: Mapping[str, str] | None,
    value_range: Range | None,
    notes: list[str],
) -> Collection:
    kept, parts, labels = [], [], []
    sizes: dict[str, Counter[str]] = {}
    for piece, (part, folder, called) in zip(pieces, arrange(pieces, splits), strict=True):
        sizes.setdefault(part, Counter())[called] += piece.count
        if part != "skip":
            kept.append(piece)
            parts.append(np.full(piece.count, part))
            labels.append(np.full(piece.count, folder) if piece.labels is None else piece.labels)
    if not kept:
        raise StudyError("data.splits: every image is skipped")
    decoder = Decoder(name, size or _own_size(name, kept), value_range)
    images = decoder.decode(kept)
    converted = with_channels(images, channels)
    notes = [*_describe_parts(sizes), *dict.fromkeys(notes), *decoder.notes]
    if channels == 1 and images.shape[-1] == 3:
        notes.append("Any colour was turned to grey.")
    rows = np.array(decoder.origins)
    given = np.concatenate(labels)[rows]
    return Collection(
        converted,
        given if (given != "").any() else None,
        np.concatenate(parts)[rows],
        decoder.names,
        notes,
    )


def _own_size(name: str, pieces: Sequence[Piece]) -> int:
    sides = {piece.side for piece in pieces}
    if len(sides) > 1:
        if all(isinstance(piece, PicturePiece) for piece in pieces):
            return DEFAULT_FILE_SIZE
        raise StudyError(f"{name}: the images differ in shape; set data.size")
    if not 8 <= (size := sides.pop()) <= MAX_IMAGE_SIZE:
        raise StudyError(f"the images are {size} pixels wide; set data.size, 8 to {MAX_IMAGE_SIZE}")
    return size


def _describe_parts(sizes: Mapping[str, Counter[str]]) -> list[str]:
    if set(sizes) == {"train"}:
        return []
    uses = {"train": "training", "validation": "validation", "test": "test", "skip": "left out"}
    clauses = [
        f"{use}, {sizes[part].total():,} in {listed((n or 'the rest' for n in sizes[part]), 3)}"
        for part, use in uses.items()
        if part in sizes
    ]
    return [f"The source's own parts: {'; '.join(clauses)}."]
