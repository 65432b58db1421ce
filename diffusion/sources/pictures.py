"""Image files of any common kind, as square 8-bit arrays."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from diffusion.core.errors import StudyError
from diffusion.core.files import atomic_writer
from diffusion.sources.archives import Images


def read_picture(path: Path, size: int, background: str = "white") -> Images:
    """The upright centre square of a file, as RGB of shape (size, size, 3)."""
    try:
        # Given a path, Pillow maps some TIFFs into memory, and then turns them wrongly.
        with path.open("rb") as file, Image.open(file) as picture:
            # A large JPEG decodes many times faster at a fraction of its size.
            picture.draft(None, (4 * size, 4 * size))
            ImageOps.exif_transpose(picture, in_place=True)
            return fitted(picture, size, background)
    except UnidentifiedImageError as error:
        raise StudyError(f"cannot read the image {path}: it is not of a known format") from error
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise StudyError(f"cannot read the image {path}: {error}") from error


def fitted(picture: Image.Image, size: int, background: str = "white") -> Images:
    picture = _as_rgb(picture, background)
    if picture.size != (size, size):
        picture = ImageOps.fit(picture, (size, size), Image.Resampling.BICUBIC)
    return np.array(picture)


def _as_rgb(picture: Image.Image, background: str) -> Image.Image:
    if picture.mode.startswith(("I", "F")):
        # Pillow's own conversion would clip these at 255.
        values, white = np.asarray(picture), 1 if picture.mode == "F" else 65535
        if not 0 <= values.min() <= values.max() <= white:
            raise ValueError(f"its values are not within 0 to {white}; save it with 8 or 16 bits")
        picture = Image.fromarray(np.rint(values * (255 / white)).astype(np.uint8))
    if picture.has_transparency_data:
        paper = Image.new("RGBA", picture.size, background)
        picture = Image.alpha_composite(paper, picture.convert("RGBA"))
    return picture.convert("RGB")


def as_picture(image: Images) -> Image.Image:
    return Image.fromarray(image[..., 0] if image.shape[-1] == 1 else image)


def with_channels(images: Images, channels: int | None) -> Images:
    """Convert to grey or colour. Without `channels`, images that are all grey become one."""
    if channels is None:
        channels = 1 if all((image == image[..., :1]).all() for image in images) else 3
    if images.shape[-1] == channels:
        return images
    if channels == 3:
        return images.repeat(3, axis=-1)
    rows = Image.fromarray(images.reshape(len(images), -1, 3))
    return np.array(rows.convert("L")).reshape(*images.shape[:3], 1)


def write_png(path: Path, image: Images) -> None:
    with atomic_writer(path) as file:
        as_picture(image).save(file, "PNG")
