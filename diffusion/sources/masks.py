"""The hole that a mask marks."""

import math
from collections.abc import Iterable
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from diffusion.core.errors import StudyError
from diffusion.core.shapes import Size, sides
from diffusion.sources.pictures import deep_values, opened, upright

Hole = NDArray[np.bool_]
Mask = Hole | Image.Image | Path | str
_Shape = tuple[int, ...]


def holes_in(shapes: Iterable[_Shape], mask: Mask, model_size: Size) -> dict[_Shape, Hole]:
    """For pictures of each shape, true for each pixel that any marked pixel falls in.

    A mask of the model's size stands for the whole picture. Any other is cropped to fit it.
    """
    name = str(mask) if isinstance(mask, Path | str) else "the mask"
    is_drawn = isinstance(mask, Image.Image | Path | str)
    if is_drawn:
        with opened(name, mask if isinstance(mask, Image.Image) else name) as picture:
            marked = _marked(picture, name)
    else:
        marked = np.asarray(mask)
    holes, window = {}, sides(model_size)
    for shape in shapes:
        if not is_drawn and (marked.dtype != bool or marked.shape not in (shape, window)):
            wanted = " or ".join(map(str, dict.fromkeys((shape, window))))
            raise StudyError(f"the hole must be a bool array of shape {wanted}")
        hole = holes[shape] = _fitted(marked, shape, is_stretched=marked.shape == window)
        # Only an array can mean to redraw all of a picture, or none.
        if is_drawn and (hole.all() or not hole.any()):
            raise StudyError(
                f"{name} needs a white part to redraw and a black part, or a part erased to "
                f"transparent, within a picture of {shape[0]}×{shape[1]} pixels"
            )
    return holes


def _fitted(marked: Hole, shape: _Shape, is_stretched: bool) -> Hole:
    if marked.shape == shape:
        return marked
    # Fractions, since rounding at an edge would mark one more row.
    scales = [Fraction(old, new) for old, new in zip(marked.shape, shape, strict=True)]
    for length, scale in zip(shape, scales if is_stretched else [min(scales)] * 2, strict=True):
        edges = [(len(marked) + (2 * i - length) * scale) / 2 for i in range(length + 1)]
        spans = (slice(math.floor(start), math.ceil(stop)) for start, stop in pairwise(edges))
        marked = np.stack([marked[span].any(0) for span in spans], axis=1)
    return marked


def _marked(picture: Image.Image, name: str) -> Hole:
    if (values := deep_values(picture)) is not None:
        return np.asarray(values > values.max() / 2)
    values = np.asarray(upright(picture).convert("RGBA"))
    brightness, alpha = values[..., :3].max(-1), values[..., 3]
    is_erased = alpha <= alpha.max() // 2
    if not is_erased.any():
        return np.asarray(brightness > (0 if brightness.max() == 1 else 127))
    kept = values[~is_erased][:, :3]
    if len(kept) and np.ptp(kept, axis=0).max() < 32:
        # One colour on a clear layer is a painted stroke. Black, though, means "keep".
        if kept.min() > 223 or (is_erased.mean() > 0.5 and kept.max() > 127):
            return np.asarray(~is_erased)
        if is_erased.mean() > 0.5:
            raise StudyError(
                f"{name} is dark on a transparent ground, and either could be the hole; "
                "paint the hole white"
            )
    return np.asarray(is_erased)
