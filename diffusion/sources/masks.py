"""The hole that a mask marks."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from diffusion.core.errors import StudyError
from diffusion.sources.pictures import deep_values, opened, upright

Hole = NDArray[np.bool_]


def read_mask(mask: Path | str | Image.Image, size: int) -> Hole:
    """True for each pixel of the scaled centre square that any marked pixel falls in."""
    name = "the mask" if isinstance(mask, Image.Image) else str(mask)
    with opened(name, mask if isinstance(mask, Image.Image) else name) as picture:
        marked = _marked(picture, name)
    side = min(marked.shape)
    for _ in range(2):
        edges = (len(marked) - side) / 2 + np.arange(size + 1) * side / size
        spans = zip(np.floor(edges[:-1]).astype(int), np.ceil(edges[1:]).astype(int), strict=True)
        marked = np.stack([marked[start:stop].any(0) for start, stop in spans], axis=1)
    if marked.all() or not marked.any():
        raise StudyError(
            f"{name} needs a white part to redraw and a black part, or a part erased to "
            "transparent, within its centre square"
        )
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
