"""A picture of any size, brought to a model's scale, and what the model drew, brought back."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from diffusion.core.errors import StudyError
from diffusion.sources import Images
from diffusion.sources.masks import Hole
from diffusion.sources.pictures import as_picture, with_channels

MOST_STRETCH = 16
_UNKNOWN_SHARE = 0.25
_SLIGHT_CHANGE = 48  # Of 255 levels.

_Plane = NDArray[np.float32]
_Shape = tuple[int, ...]
_Filter = Image.Resampling


@dataclass
class Canvas:
    """The whole picture, in its own proportions, just large enough to cover the model's images.

    `layer` holds its RGBA pixels if it has transparent parts. Without a `hole`, all is redrawn.
    `signal` is ᾱ at the start of the edit: how much of the picture survives the noise.
    """

    picture: Images
    layer: Images | None
    hole: Hole | None
    signal: float
    model_shape: tuple[int, int, int]

    @cached_property
    def shape(self) -> tuple[int, int]:
        height, width = self.picture.shape[:2]
        least, most = sorted((self.model_shape[0] / height, self.model_shape[1] / width))
        if most > MOST_STRETCH * least:
            raise StudyError(
                f"a picture of {height}×{width} pixels is over {MOST_STRETCH} times as long as the "
                "model's images; cut it into parts"
            )
        return round(height * most), round(width * most)

    @cached_property
    def image(self) -> Images:
        """What the model is shown."""
        if self._fits:
            return self._as_seen(self.picture)
        planes = _planes(self._as_seen(self._source))
        return np.dstack([_rounded(_scaled(plane, self.shape)) for plane in planes])

    @property
    def unknown(self) -> Hole:
        """The model's pixels to redraw. A pixel that the hole only grazes counts as known."""
        if self.hole is None:
            return np.ones(self.shape, bool)
        return _scaled(self.hole.astype(np.float32), self.shape, _Filter.BOX) > _UNKNOWN_SHARE

    def restored(self, drawn: Images) -> Images:
        """The picture, with the model's version of `image` in its hole."""
        if self._fits:
            return drawn
        result = self._enlarged(drawn)
        if self.layer is None or self.hole is None or (self.layer[~self.hole, 3] == 255).all():
            return result
        opaque = np.asarray(as_picture(result).convert("RGBA"))
        return np.where(self.hole[..., None], opaque, self.layer)

    @property
    def _fits(self) -> bool:
        return self.picture.shape[:2] == self.model_shape[:2]

    def _as_seen(self, picture: Images) -> Images:
        seen: Images = with_channels(picture[None], self.model_shape[2])[0]
        return seen

    @cached_property
    def _source(self) -> Images:
        """Scaling would smear the hole's content over known cells, so it is painted out first."""
        if self.hole is None or self.signal > 0:
            return self.picture
        return np.dstack([_rounded(_spread(plane, self.hole)) for plane in _planes(self.picture)])

    def _enlarged(self, drawn: Images) -> Images:
        """Detail too fine for the model fades with the signal, and where the content changed."""
        shape, seen = self.picture.shape[:2], self._as_seen(self._source)
        change = np.abs(drawn.astype(np.float32) - self.image).max(-1)
        kept = self.signal * np.exp(-((change / _SLIGHT_CHANGE) ** 2))
        kept = _scaled(kept, shape, _Filter.BILINEAR)
        planes = []
        for channel in range(max(self.picture.shape[2], drawn.shape[2])):
            source, old, small, new = (
                each[..., channel % each.shape[2]].astype(np.float32)
                for each in (self._source, seen, self.image, drawn)
            )
            # `source - old` is the colour that a grey model does not see.
            plane = _scaled(new, shape) + kept * (old - _scaled(small, shape)) + (source - old)
            if self.hole is not None:
                plane = self._set_into(source, plane, self.hole)
            planes.append(_rounded(plane))
        return np.dstack(planes)

    def _set_into(self, source: _Plane, plane: _Plane, hole: Hole) -> _Plane:
        """The mismatch at the hole's edge fades out over a cell or so, which leaves no seam."""
        known = _scaled((~hole).astype(np.float32), self.shape, _Filter.BILINEAR)
        nearness = (2 * _scaled(known, hole.shape, _Filter.BILINEAR)).clip(0, 1)
        return np.where(hole, plane + nearness * _spread(source - plane, hole), source)


def _planes(image: Images) -> list[_Plane]:
    return [image[..., channel].astype(np.float32) for channel in range(image.shape[2])]


def _rounded(plane: _Plane) -> Images:
    return np.rint(plane).clip(0, 255).astype(np.uint8)


def _scaled(plane: _Plane, shape: _Shape, by: Image.Resampling = _Filter.BICUBIC) -> _Plane:
    return np.array(Image.fromarray(plane).resize((shape[1], shape[0]), by))


def _spread(plane: _Plane, hole: Hole) -> _Plane:
    """Fill the hole smoothly from around it, by push and pull (Gortler et al. 1996)."""

    def filled(sums: _Plane, weights: _Plane) -> _Plane:
        # A cell that is a quarter known keeps its own value, so the fill meets the hole's edge.
        cover: _Plane = weights.clip(min=0.25)
        sums, weights = sums / cover, weights / cover
        if sums.size == 1:
            return sums / weights if weights.any() else sums
        half = tuple((side + 1) // 2 for side in sums.shape)
        coarse = filled(*(_scaled(each, half, _Filter.BILINEAR) for each in (sums, weights)))
        return sums + (1 - weights) * _scaled(coarse, sums.shape, _Filter.BILINEAR)

    known = (~hole).astype(np.float32)
    return filled(plane * known, known)
