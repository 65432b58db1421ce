"""Pieces read into one array of 8-bit squares, with no more than a chunk at full size."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import PurePath

import numpy as np
from PIL import Image

from diffusion.core.bars import progress_bar
from diffusion.sources import pictures, ranges
from diffusion.sources.archives import Images
from diffusion.sources.collection import ArrayPiece, Picture, PicturePiece, Piece, check_limits
from diffusion.sources.ranges import EIGHT_BITS, Extent, Range
from diffusion.sources.stored_arrays import Array

_Type = np.dtype[np.generic]
_NOTES = {
    "fitted": "Cropped to the centre square and scaled: {count:,} images.",
    "white": "Transparent parts became white in {count:,} images.",
    "black": "Transparent parts became black in {count:,} images, whose ink is white.",
    "pages": "Each page of a TIFF is an image, which adds {count:,}.",
    "frames": "Only the first frame was read of {count:,} animations.",
}


class Decoder:
    """After `decode`, `names` holds a stem for each image, and `origins` its row in the pieces."""

    def __init__(self, source: object, size: int, value_range: Range | None) -> None:
        self.source, self.size, self.given = source, size, value_range
        self.names: list[str] = []
        self.origins: list[int] = []
        self.notes: list[str] = []
        self._content, self._channels, self._row = bytearray(), 3, 0
        self._counts: Counter[str] = Counter()
        # Deep pictures wait, already small, until the range of all of their type is known.
        self._waiting: dict[_Type, list[tuple[int, Array, bool]]] = defaultdict(list)
        self._extents: dict[_Type, Extent] = {}
        self._colour_peaks: list[int] = []

    def decode(self, pieces: Sequence[Piece]) -> Images:
        arrays = [piece for piece in pieces if isinstance(piece, ArrayPiece)]
        if len(arrays) == len(pieces) and all(piece.channels == 1 for piece in arrays):
            self._channels = 1
        total = sum(piece.count for piece in pieces)
        check_limits(total, self.size**2 * self._channels)
        ends = {
            dtype: self._array_range([piece for piece in arrays if piece.dtype == dtype])
            for dtype in dict.fromkeys(piece.dtype for piece in arrays)
        }
        with progress_bar("reading images", total) as bar:
            for piece in pieces:
                if isinstance(piece, ArrayPiece):
                    stem = "-".join(piece.place[piece.folders :]) or piece.path.stem
                    for chunk in piece.chunks():
                        self._add_array(ranges.scaled(chunk, ends[piece.dtype]))
                        bar.update(len(chunk))
                    self.names += [f"{stem}-{index:06}" for index in range(piece.count)]
                elif isinstance(piece, PicturePiece):
                    for name, picture in piece.pictures():
                        self._add_picture(name, picture)
                        bar.update()
        shape = (-1, self.size, self.size, self._channels)
        images = np.frombuffer(self._content, np.uint8).reshape(shape)
        self._fill_in_waiting(images)
        if self.given != (0, 2**16 - 1):
            ranges.refuse_shallow_colour(self._colour_peaks, self.source)
        self.notes += [
            note.format(count=self._counts[key])
            for key, note in _NOTES.items()
            if self._counts[key]
        ]
        return images

    def _array_range(self, pieces: Sequence[ArrayPiece]) -> Range:
        if all(piece.is_own for piece in pieces):
            return EIGHT_BITS
        extent = Extent(pieces[0].dtype)
        for piece in pieces:
            for chunk in piece.chunks():
                extent.add(chunk, piece.path)
                if extent.dtype == np.uint8 and not self.given and chunk.max() > 1:
                    return EIGHT_BITS
        ends = self.given or extent.range(self.source)
        self.notes += ranges.describe(extent.dtype, ends)
        return ends

    def _add_array(self, images: Images) -> None:
        if images.shape[1:] == (self.size, self.size, self._channels):
            self._content += images.tobytes()
        else:
            for image in images:
                picture = pictures.as_picture(image)
                self._append(picture if self._channels == 1 else self._flattened(picture))
        self.origins += range(self._row, self._row + len(images))
        self._row += len(images)

    def _add_picture(self, name: str, source: Picture) -> None:
        is_file = not isinstance(source, Image.Image)
        stem = PurePath(source).stem if isinstance(source, str) else f"{self._row:06}"
        with pictures.opened(name, source) as picture:
            if is_file:
                # A large JPEG decodes many times faster at a fraction of its size.
                picture.draft(None, (4 * self.size, 4 * self.size))
            if picture.format in ("GIF", "PNG", "WEBP", "AVIF"):
                self._counts["frames"] += getattr(picture, "is_animated", False)
            for index, page in enumerate(pictures.pages(picture) if is_file else [picture]):
                if index:
                    self._counts["pages"] += 1
                    check_limits(len(self.origins) + 1, self.size**2 * 3)
                self._add_page(name, page)
                self.names.append(f"{stem}-page{index + 1}" if index else stem)
                self.origins.append(self._row)
        self._row += 1

    def _add_page(self, name: str, page: Image.Image) -> None:
        values, is_negative = pictures.deep_values(page), pictures.is_negative(page)
        if values is None:
            if pictures.has_deep_colour(page):
                self._colour_peaks.append(int(np.asarray(page)[..., :3].max()))
            page = self._flattened(pictures.upright(page))
            # A wider range is meant for the deep files, and not for a preview among them.
            if self.given and self.given[0] >= 0 and 1 < self.given[1] < 255:
                page = Image.fromarray(ranges.scaled(np.asarray(page), self.given))
            # One pixel is enough to show that most pictures are not of 0 and 1.
            if page.getpixel((0, 0)) not in ((0, 0, 0), (1, 1, 1)) or np.asarray(page).max() != 1:
                self._append(page)
                return
            values, is_negative = np.asarray(page).max(-1), False
        self._extents.setdefault(values.dtype, Extent(values.dtype)).add(values[None], name)
        small = np.asarray(self._fitted(Image.fromarray(values.astype(np.float32))))
        self._waiting[values.dtype].append((len(self.origins), small, is_negative))
        self._content += bytes(self.size**2 * 3)

    def _fill_in_waiting(self, images: Images) -> None:
        for dtype, waiting in self._waiting.items():
            ends = self.given or self._extents[dtype].range(self.source)
            if dtype == np.uint8 and not self.given and len(waiting) < images.any((1, 2, 3)).sum():
                ends = EIGHT_BITS  # Among ordinary pictures, these are merely black.
            self.notes += ranges.describe(dtype, ends)
            for row, values, is_negative in waiting:
                grey = ranges.scaled(values, ends)[..., None]
                images[row] = 255 - grey if is_negative else grey

    def _flattened(self, picture: Image.Image) -> Image.Image:
        picture, ground = pictures.flattened(picture)
        if ground:
            self._counts[ground] += 1
        return picture

    def _fitted(self, picture: Image.Image) -> Image.Image:
        self._counts["fitted"] += picture.size != (self.size, self.size)
        return pictures.fitted(picture, self.size)

    def _append(self, picture: Image.Image) -> None:
        self._content += self._fitted(picture).tobytes()
