"""Image files of any common kind, and open images."""

import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, ImageSequence, UnidentifiedImageError
from PIL.TiffImagePlugin import TiffImageFile

from diffusion.core.errors import StudyError
from diffusion.core.files import atomic_writer
from diffusion.core.shapes import Size, sides
from diffusion.sources.archives import Images
from diffusion.sources.collection import Picture
from diffusion.sources.stored_arrays import Array

_Tag = ExifTags.Base
_FAULTS = (OSError, ValueError, SyntaxError, TypeError, EOFError, Image.DecompressionBombError)


@contextmanager
def opened(name: str, source: Picture) -> Iterator[Image.Image]:
    try:
        if isinstance(source, Image.Image):
            yield source
        else:
            # Given a path, Pillow maps some TIFFs into memory, and then turns them wrongly.
            file = io.BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb")  # noqa: SIM115
            with file, Image.open(file) as picture:
                yield picture
    except StudyError:
        raise
    except UnidentifiedImageError as error:
        cause = "it is damaged, or not of a known format"
        if name.lower().endswith((".tif", ".tiff")):
            cause = "it is damaged, or a TIFF of 64-bit floats, float colour or over 4 channels"
        raise StudyError(f"cannot read the image {name}: {cause}") from error
    except _FAULTS as error:
        raise StudyError(f"cannot read the image {name}: {error}") from error


def pages(picture: Image.Image) -> Iterator[Image.Image]:
    """Every page of a TIFF but its thumbnails. Of an animation, the first frame."""
    if not isinstance(picture, TiffImageFile):
        yield picture
        return
    for index, page in enumerate(ImageSequence.Iterator(picture)):
        if index == 0 or not picture.tag_v2.get(_Tag.NewSubfileType, 0) & 1:
            yield page


def upright(picture: Image.Image) -> Image.Image:
    picture.load()
    if picture.getexif().get(_Tag.Orientation, 1) == 1:
        return picture
    return ImageOps.exif_transpose(picture)


def upright_shape(picture: Image.Image) -> tuple[int, int]:
    """The height and width of `upright(picture)`, from the header alone."""
    # A PNG's own `getexif` decodes the pixels, and a TIFF's size is upright already.
    is_turned = Image.Image.getexif(picture).get(_Tag.Orientation) in (5, 6, 7, 8)
    if is_turned and not isinstance(picture, TiffImageFile):
        return picture.size
    return picture.height, picture.width


def deep_values(picture: Image.Image) -> Array | None:
    """The values of a grey image that is not of 8 unsigned bits, which Pillow would clip."""
    is_deep, tags = picture.mode.startswith(("I", "F")), getattr(picture, "tag_v2", {})
    is_signed = tags.get(_Tag.SampleFormat) == (2,)
    if not (is_deep or is_signed):
        return None
    values = np.asarray(upright(picture))
    if tags and picture.mode != "F":
        length = (tags[_Tag.BitsPerSample][0] + 7) // 8
        return values.astype(f"{'i' if is_signed else 'u'}{length}")
    return values.astype(values.dtype.newbyteorder("="))


def has_deep_colour(picture: Image.Image) -> bool:
    """Of 16-bit colour, Pillow keeps the top 8 bits. Only an image not yet loaded can tell."""
    tiles = getattr(picture, "tile", ())
    return picture.mode in ("RGB", "RGBA") and bool(tiles and re.search(";16[BLN]", str(tiles[0])))


def is_negative(picture: Image.Image) -> bool:
    """A TIFF may say that 0 is white. Pillow heeds that only up to 8 bits."""
    return bool(getattr(picture, "tag_v2", {}).get(_Tag.PhotometricInterpretation) == 0)


def flattened(picture: Image.Image) -> tuple[Image.Image, str | None]:
    """As RGB, with the colour that transparent parts took: white, unless the ink is mostly white.

    The choice rests on the image alone, so that it reads the same in a dataset and in an edit.
    """
    if picture.has_transparency_data:
        picture = picture.convert("RGBA")
        values = np.asarray(picture)
        alpha = values[..., 3]
        if alpha.min() < 255:
            is_pale = np.asarray(picture.convert("L")) >= 224
            ground = "black" if alpha[is_pale].sum() > alpha.sum() / 2 else "white"
            paper = Image.new("RGBA", picture.size, ground)
            return Image.alpha_composite(paper, picture).convert("RGB"), ground
    return (picture if picture.mode == "RGB" else picture.convert("RGB")), None


def fitted(picture: Image.Image, size: Size) -> Image.Image:
    """Cropped about its centre to the proportions of `size`, and scaled."""
    height, width = sides(size)
    if picture.size == (width, height):
        return picture
    return ImageOps.fit(picture, (width, height), Image.Resampling.BICUBIC)


def as_picture(image: Images) -> Image.Image:
    return Image.fromarray(image[..., 0] if image.shape[-1] == 1 else image)


def with_channels(images: Images, channels: int | None) -> Images:
    """Convert to grey or colour. Without `channels`, grey images get one channel."""
    if channels is None:
        is_grey = images.shape[-1] == 1 or all((x == x[..., :1]).all() for x in images)
        channels = 1 if is_grey else 3
    if images.shape[-1] == channels:
        return images
    if channels == 3:
        return images.repeat(3, axis=-1)
    grey = np.empty((*images.shape[:3], 1), np.uint8)
    for first in range(0, len(images), 1024):
        chunk = images[first : first + 1024]
        rows = Image.fromarray(chunk.reshape(len(chunk), -1, 3)).convert("L")
        grey[first : first + 1024] = np.asarray(rows).reshape(*chunk.shape[:3], 1)
    return grey


def with_like_channels(images: Sequence[Images]) -> list[Images]:
    """Convert all to grey, RGB or RGBA: whichever is the least that holds every image."""
    most = max(image.shape[2] for image in images)
    mode = "RGB" if most == 3 else "RGBA"
    return [
        image if image.shape[2] == most else np.asarray(as_picture(image).convert(mode))
        for image in images
    ]


def write_png(path: Path, image: Images) -> None:
    with atomic_writer(path) as file:
        as_picture(image).save(file, "PNG")
