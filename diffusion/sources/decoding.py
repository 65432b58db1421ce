"""Pieces read as 8-bit images. Scaling goes chunk by chunk, to need little memory."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import accumulate
from pathlib import PurePath

import numpy as np
from PIL import Image

from diffusion.core.bars import progress_bar
from diffusion.core.errors import StudyError
from diffusion.core.shapes import Size, sides
from diffusion.sources import pictures, ranges
from diffusion.sources.archives import Images
from diffusion.sources.collection import ArrayPiece, Picture, PicturePiece, Piece, check_limits
from diffusion.sources.ranges import EIGHT_BITS, Extent, Range
from diffusion.sources.stored_arrays import MAX_BYTES, Array

MAX_PIXELS = 64_000_000
_Type = np.dtype[np.generic]
_NOTES = {
    "fitted": "Cropped to the centre {cut} and scaled: {count:,} images.",
    "white": "Transparent parts became white in {count:,} images.",
    "black": "Transparent parts became black in {count:,} images, whose ink is white.",
    "pages": "Each page of a TIFF is an image, which adds {count:,}.",
    "frames": "Only the first frame was read of {count:,} animations.",
}


class Decoder:
    """After `decode`, `names` holds a stem for each image, and `origins` its row in the pieces.

    Without a `size`, each image keeps its own, and `layers` the RGBA pixels of transparent ones.
    """

    def __init__(self, source: object, size: Size | None, value_range: Range | None) -> None:
        self.source, self.given = source, value_range
        self.shape = sides(size) if size else None
        self.layers: dict[int, Images] = {}
        self._shapes: list[tuple[int, ...]] = []
        self.names: list[str] = []
        self.origins: list[int] = []
        self.notes: list[str] = []
        self._content, self._channels, self._row = bytearray(), 3, 0
        self._counts: Counter[str] = Counter()
        # Pictures that are not plain 8-bit wait here until the range of their number type is known.
        self._waiting: dict[_Type, list[tuple[int, Array, bool]]] = defaultdict(list)
        self._extents: dict[_Type, Extent] = {}
        self._colour_peaks: list[int] = []

    def decode(self, pieces: Sequence[Piece]) -> Images | list[Images]:
        arrays = [piece for piece in pieces if isinstance(piece, ArrayPiece)]
        if len(arrays) == len(pieces) and all(piece.channels == 1 for piece in arrays):
            self._channels = 1
        total = sum(piece.count for piece in pieces)
        self._check_limits(total)
        ends = {
            dtype: self._array_range([piece for piece in arrays if piece.dtype == dtype])
            for dtype in dict.fromkeys(piece.dtype for piece in arrays)
        }
        with progress_bar("reading images", total) as bar:
            for piece in pieces:
                if isinstance(piece, ArrayPiece):
                    stem = "-".join(piece.place[piece.folders :]) or piece.path.stem
                    for chunk in piece.chunks():
                        self._add_array(stem, ranges.scaled(chunk, ends[piece.dtype]))
                        bar.update(len(chunk))
                    self.names += [f"{stem}-{index:06}" for index in range(piece.count)]
                elif isinstance(piece, PicturePiece):
                    for name, picture in piece.pictures():
                        self._add_picture(name, picture)
                        bar.update()
        images = self._images()
        self._fill_in_waiting(images)
        if self.given != (0, 2**16 - 1):
            ranges.refuse_shallow_colour(self._colour_peaks, self.source)
        cut = "square" if self.shape and len(set(self.shape)) == 1 else "rectangle"
        self.notes += [
            note.format(count=self._counts[key], cut=cut)
            for key, note in _NOTES.items()
            if self._counts[key]
        ]
        return images

    def _images(self) -> Images | list[Images]:
        values = np.frombuffer(self._content, np.uint8)
        if self.shape:
            return values.reshape(-1, *self.shape, self._channels)
        parts = np.split(values, list(accumulate(map(math.prod, self._shapes[:-1]))))
        return [part.reshape(shape) for part, shape in zip(parts, self._shapes, strict=True)]

    def _check_limits(self, count: int) -> None:
        check_limits(count, math.prod(self.shape or ()) * self._channels)

    def _check_whole(self, name: object, pixels: int) -> None:
        if not self.shape and pixels > MAX_PIXELS:
            raise StudyError(f"the image {name} has {pixels:,} pixels; the limit is {MAX_PIXELS:,}")
        if not self.shape and len(self._content) + pixels * self._channels > MAX_BYTES:
            raise StudyError(f"{self.source}: over {MAX_BYTES >> 30} GiB of pixels; give fewer")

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

    def _add_array(self, name: str, images: Images) -> None:
        if (images.shape[1:3], images.shape[3]) == (self.shape, self._channels):
            self._content += images.tobytes()
        else:
            for image in images:
                self._check_whole(name, math.prod(image.shape[:2]))
                picture = pictures.as_picture(image)
                self._append(picture if self._channels == 1 else self._flattened(picture))
        self.origins += range(self._row, self._row + len(images))
        self._row += len(images)

    def _add_picture(self, name: str, source: Picture) -> None:
        is_file = not isinstance(source, Image.Image)
        stem = PurePath(source).stem if isinstance(source, str) else f"{self._row:06}"
        with pictures.opened(name, source) as picture:
            if is_file and self.shape:
                # A large JPEG decodes many times faster at a fraction of its size.
                picture.draft(None, (4 * max(self.shape),) * 2)
            can_animate = picture.format in ("GIF", "PNG", "WEBP", "AVIF")
            if can_animate and getattr(picture, "is_animated", False):
                self._counts["frames"] += 1
            for index, page in enumerate(pictures.pages(picture) if is_file else [picture]):
                if index:
                    self._counts["pages"] += 1
                    self._check_limits(len(self.origins) + 1)
                self._check_whole(name, page.width * page.height)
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
        self._content += bytes(small.size * 3)

    def _fill_in_waiting(self, images: Images | list[Images]) -> None:
        for dtype, waiting in self._waiting.items():
            ends = self.given or self._extents[dtype].range(self.source)
            if dtype == np.uint8 and not self.given and len(waiting) < sum(map(np.any, images)):
                ends = EIGHT_BITS  # Among ordinary pictures, these are merely black.
            self.notes += ranges.describe(dtype, ends)
            for row, values, is_negative in waiting:
                grey = ranges.scaled(values, ends)[..., None]
                images[row][:] = 255 - grey if is_negative else grey

    def _flattened(self, picture: Image.Image) -> Image.Image:
        flat, ground = pictures.flattened(picture)
        if ground:
            self._counts[ground] += 1
            if not self.shape:
                self.layers[len(self._shapes)] = np.asarray(picture.convert("RGBA"))
        return flat

    def _fitted(self, picture: Image.Image) -> Image.Image:
        if not self.shape:
            self._shapes.append((picture.height, picture.width, self._channels))
            return picture
        if (picture.height, picture.width) != self.shape:
            self._counts["fitted"] += 1
        return pictures.fitted(picture, self.shape)

    def _append(self, picture: Image.Image) -> None:
        self._content += self._fitted(picture).tobytes()
