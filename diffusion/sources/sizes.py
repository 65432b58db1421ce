"""The size that a set of images gets when none is asked for."""

import math
from collections.abc import Sequence
from itertools import chain, islice

import numpy as np

from diffusion.core.errors import StudyError
from diffusion.core.shapes import Size, as_size
from diffusion.settings.data import MAX_IMAGE_SIZE, MIN_IMAGE_SIZE
from diffusion.sources.collection import ArrayPiece, PicturePiece, Piece, check_limits
from diffusion.sources.pictures import opened, upright_shape

DEFAULT_FILE_SIZE = 32
LARGEST_KEPT_SIDE = 64
_MOST_MEASURED = 1000


def own_size(name: str, pieces: Sequence[Piece]) -> Size:
    check_limits(sum(piece.count for piece in pieces), 1)
    shapes = _shapes(pieces)
    side = _shorter_side(name, pieces, set(shapes))
    # As near to square as the bulk of the images allows, so that a mixture of upright and wide
    # pictures loses equally little of each.
    ratios = [width / height for height, width in shapes]
    low, high = np.quantile(ratios, [0.1, 0.9], method="nearest").tolist()
    ratio = min(max(1, low), high)
    lengths = side * max(1, 1 / ratio), side * max(1, ratio)
    scale = min(1, MAX_IMAGE_SIZE / max(lengths))
    return as_size([max(round(length * scale), MIN_IMAGE_SIZE) for length in lengths])


def _shapes(pieces: Sequence[Piece]) -> list[tuple[int, int]]:
    """The height and width of every array, and of pictures from all through the set."""
    shapes = [piece.shape for piece in pieces if isinstance(piece, ArrayPiece)]
    files = [piece for piece in pieces if isinstance(piece, PicturePiece)]
    stride = max(1, math.ceil(sum(piece.count for piece in files) / _MOST_MEASURED))
    pictures = chain.from_iterable(piece.pictures() for piece in files)
    for name, source in islice(pictures, 0, None, stride):
        with opened(name, source) as picture:
            shapes.append(upright_shape(picture))
    return shapes


def _shorter_side(name: str, pieces: Sequence[Piece], shapes: set[tuple[int, int]]) -> int:
    side, *others = {piece.side for piece in pieces}
    if all(isinstance(piece, PicturePiece) for piece in pieces):
        shorter, longer = sorted(min(shapes))
        if len(shapes) == 1 and shorter < longer and MIN_IMAGE_SIZE <= shorter <= LARGEST_KEPT_SIDE:
            return shorter
        return DEFAULT_FILE_SIZE if others else side
    if others:
        raise StudyError(f"{name}: the images differ in shape; set data.size")
    if side < MIN_IMAGE_SIZE:
        raise StudyError(
            f"the images have a side of {side} pixels; "
            f"set data.size, {MIN_IMAGE_SIZE} to {MAX_IMAGE_SIZE}"
        )
    return side
