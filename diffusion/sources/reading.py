"""The one reader: any source of images, as 8-bit images of one size, or each at its own."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import cast

import numpy as np
from PIL import Image

from diffusion.core.errors import StudyError
from diffusion.core.shapes import Size, as_size
from diffusion.sources.archives import Images
from diffusion.sources.arrays import array_piece
from diffusion.sources.collection import ArrayPiece, Collection, Originals, PicturePiece, Piece
from diffusion.sources.decoding import Decoder
from diffusion.sources.folders import find_pieces
from diffusion.sources.layout import arrange
from diffusion.sources.names import listed
from diffusion.sources.pictures import with_channels
from diffusion.sources.ranges import Range, refuse_if_dim
from diffusion.sources.sizes import DEFAULT_FILE_SIZE, own_size
from diffusion.sources.stored_arrays import Array, in_memory

Source = str | os.PathLike[str] | Image.Image | Array
_IN_MEMORY = Path("an image")


def read_images(
    source: Source | Sequence[Source],
    size: Size | None = None,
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
    name, pieces, notes = _gathered(source, size and as_size(size))
    found = read_pieces(name, pieces, size, channels, splits, value_range, notes)
    if (count := len(found.images)) < at_least:
        raise StudyError(f"{name} has {count} images; a meaningful score needs {at_least} or more")
    _check_depth(name, pieces, found.images, value_range)
    return found


def read_originals(
    source: Source | Sequence[Source], value_range: Range | None = None
) -> Originals:
    """All the images that `read_images` would find, neither cropped nor scaled."""
    name, pieces, notes = _gathered(source, None)
    decoder = Decoder(name, None, value_range)
    images = [with_channels(image[None], None)[0] for image in decoder.decode(pieces)]
    _check_depth(name, pieces, images, value_range)
    return Originals(images, decoder.layers, decoder.names, [*dict.fromkeys(notes), *decoder.notes])


def _gathered(
    source: Source | Sequence[Source], size: Size | None
) -> tuple[str, list[Piece], list[str]]:
    """A name for the source, its pieces, and notes on them."""
    is_many = isinstance(source, Sequence | np.ndarray) and not isinstance(source, str)
    sources: list[object] = list(cast(Sequence[Source], source)) if is_many else [source]
    if not sources:
        raise StudyError("no images were given")
    paths = [str(one) for one in sources if isinstance(one, str | os.PathLike)]
    notes: list[str] = []
    pieces = [piece for one in sources for piece in _pieces(one, size, notes)]
    return listed(paths, 2) or "the images", pieces, notes


def _check_depth(
    name: str, pieces: Sequence[Piece], images: Iterable[Images], value_range: Range | None
) -> None:
    are_own = all(isinstance(piece, ArrayPiece) and piece.is_own for piece in pieces)
    if any(piece.path != _IN_MEMORY for piece in pieces) and not value_range and not are_own:
        refuse_if_dim(images, name)


def _pieces(source: object, size: Size | None, notes: list[str]) -> Sequence[Piece]:
    if isinstance(source, str | os.PathLike):
        return find_pieces(Path(source).expanduser(), size, notes)
    path = _IN_MEMORY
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
    size: Size | None,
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
    decoder = Decoder(name, size or own_size(name, kept), value_range)
    images = np.asarray(decoder.decode(kept))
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
