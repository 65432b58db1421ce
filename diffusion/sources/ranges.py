"""Which values mean black and white, in images that are not plainly of 8 bits."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from diffusion.core.errors import StudyError
from diffusion.sources.archives import Images
from diffusion.sources.stored_arrays import Array

Range = tuple[float, float]

EIGHT_BITS: Range = (0, 255)
HOW_TO_SETTLE = "give the values of black and white as data.range, or with --range"
_DEPTHS = (1, 8, 10, 12, 14, 16)


@dataclass
class Extent:
    """The values seen in all the images of one type. One image alone may just be dark."""

    dtype: np.dtype[np.generic]
    low: float = np.inf
    is_whole: bool = True
    peaks: list[float] = field(default_factory=list)

    def add(self, images: Array, source: object) -> None:
        if images.dtype.kind == "f":
            if not np.isfinite(images).all():
                raise StudyError(f"{source}: some pixels are NaN or infinite")
            self.is_whole = self.is_whole and bool((images == np.rint(images)).all())
        self.low = min(self.low, float(images.min()))
        self.peaks += images.max(tuple(range(1, images.ndim))).astype(float).tolist()

    def range(self, source: object) -> Range:
        low, high = self.low, max(self.peaks)
        if self.is_whole and 0 <= low <= high < 2**16:
            return 0, self._white(source)
        if self.dtype.kind == "f":
            # An unclamped sampler overshoots a little. Standardised images fit none of these.
            if low >= -0.2 and high <= 1.2:
                return 0, 1
            if -1.5 <= low <= -0.75 and high <= 1.5:
                return -1, 1
            if low >= -25 and 127 < high <= 280:
                return EIGHT_BITS
        elif self.dtype.kind == "i":
            half = 2 ** (8 * self.dtype.itemsize - 1)
            if low < -half / 2 and high > half / 2:
                return -half, half - 1
        signed = "signed " if self.dtype.kind == "i" and low < 0 else ""
        raise StudyError(
            f"{source}: the {signed}{self.dtype.name} pixels run from {low:g} to {high:g}, which "
            f"is no usual range; {HOW_TO_SETTLE}"
        )

    def _white(self, source: object) -> int:
        high = max(self.peaks)
        bits = next(bits for bits in _DEPTHS if high < 2**bits)
        if bits == 16 and self.dtype == np.int16:
            bits = 15
        if bits > 8:
            typical = int(np.median([peak for peak in self.peaks if peak]))
            if typical < 2**bits / 4 or (bits < 16 and high < 2**bits / 2):
                raise StudyError(
                    f"{source}: the bit depth is unclear, since a typical image uses "
                    f"{typical.bit_length()} bits and the brightest value is {high:.0f}; "
                    + HOW_TO_SETTLE
                )
        return int(2**bits - 1)


def scaled(values: Array, ends: Range) -> Images:
    black, white = ends
    if values.dtype == np.uint8 and ends == EIGHT_BITS:
        return values
    levels = (values.astype(np.float32) - black) * (255 / (white - black))
    return np.rint(levels).clip(0, 255).astype(np.uint8)


def describe(dtype: np.dtype[np.generic], ends: Range) -> list[str]:
    if ends == EIGHT_BITS:
        return []
    return [f"In the {dtype.name} images, {ends[0]:g} was read as black and {ends[1]:g} as white."]


def refuse_if_dim(images: Iterable[Images], source: object) -> None:
    peaks = np.array([image.max() for image in images])
    if len(lit := peaks[peaks > 0]) and (peak := np.quantile(lit, 0.9, method="lower")) < 32:
        raise StudyError(
            f"{source}: in nine images of ten the brightest pixel is {peak} of 255 or less, as "
            f"when a depth of 4 bits is stored in 8; {HOW_TO_SETTLE}"
        )


def refuse_shallow_colour(top_byte_peaks: list[int], source: object) -> None:
    if (lit := [peak for peak in top_byte_peaks if peak]) and (typical := np.median(lit)) < 64:
        raise StudyError(
            f"{source}: the 16-bit colour files use a depth of {8 + int(typical).bit_length()} "
            "bits, and only the top 8 of 16 are read; scale them to 8 or 16 bits"
        )
