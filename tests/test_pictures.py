"""Image files read as a viewer shows them."""

import struct
import zlib

import numpy as np
import pytest
from PIL import Image
from PIL.PngImagePlugin import putchunk

from diffusion.core.errors import StudyError
from diffusion.sources import read_images
from diffusion.sources.masks import holes_in
from tests.source_helpers import GREY, save_pictures

QUARTERS = np.array([[[200, 40, 40], [40, 200, 40]], [[40, 40, 200], [120, 120, 120]]], np.uint8)
PICTURE = QUARTERS.repeat(16, 0).repeat(16, 1)


def read_picture(path, size):
    return read_images(path, size, 3).images[0]


def turned(path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(PICTURE)).save(path, "JPEG", exif=exif, quality=95)


@pytest.mark.parametrize(
    "save",
    [
        lambda path: Image.fromarray(PICTURE).quantize(4).save(path, "PNG"),
        lambda path: Image.fromarray(PICTURE).convert("RGBA").save(path, "WEBP", lossless=True),
        lambda path: Image.fromarray(PICTURE).convert("CMYK").save(path, "JPEG", quality=95),
        lambda path: Image.fromarray(PICTURE).resize((640, 640), 0).save(path, "JPEG"),
        lambda path: Image.fromarray(np.pad(PICTURE, [(0, 0), (9, 9), (0, 0)])).save(path, "BMP"),
        turned,
    ],
)
def test_a_picture_reads_the_same_however_it_was_saved(save, tmp_path):
    save(tmp_path / "file")
    assert (
        np.abs(read_picture(tmp_path / "file", 32)[8::16, 8::16] - QUARTERS.astype(int)).max() < 6
    )


@pytest.mark.parametrize("ending", ["png", "tif", "pgm"])
def test_sixteen_bits_are_scaled(tmp_path, ending):
    Image.fromarray(PICTURE[..., 0].astype(np.uint16) * 257).save(tmp_path / f"deep.{ending}")
    assert np.array_equal(read_picture(tmp_path / f"deep.{ending}", 32)[..., 1], PICTURE[..., 0])


def test_a_turned_grey_tiff_is_upright(tmp_path):
    grey, exif = np.pad(PICTURE[..., 0], [(0, 0), (9, 9)]), Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(grey)).save(tmp_path / "turned.tif", exif=exif)
    assert np.array_equal(read_picture(tmp_path / "turned.tif", 32)[..., 0], PICTURE[..., 0])


def test_twelve_bits_in_sixteen_beside_a_preview(tmp_path):
    save_pictures(tmp_path, np.rint(GREY[:30] * (4095 / 255)).astype(np.uint16))
    Image.fromarray(GREY[30]).save(tmp_path / "preview.png")
    found = read_images(tmp_path, 8)
    assert np.array_equal(found.images[..., 0], GREY[:31])
    assert found.notes == ["In the uint16 images, 0 was read as black and 4095 as white."]

    Image.fromarray(GREY[30] * np.uint16(257)).save(tmp_path / "preview.png")
    with pytest.raises(StudyError, match=r"typical image uses 12 bits.*data\.range"):
        read_images(tmp_path, 8)
    assert np.array_equal(
        read_images(tmp_path, 8, value_range=(0, 4095)).images[0, ..., 0], GREY[0]
    )


def test_twelve_bits_of_colour_in_sixteen_are_refused(tmp_path):
    def save(values):
        rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in values)
        with (tmp_path / "a.png").open("wb") as file:
            file.write(b"\x89PNG\r\n\x1a\n")
            putchunk(file, b"IHDR", struct.pack(">2I5B", 32, 32, 16, 2, 0, 0, 0))
            putchunk(file, b"IDAT", zlib.compress(rows))
            putchunk(file, b"IEND")

    save(PICTURE * np.uint16(257))
    assert np.array_equal(read_picture(tmp_path / "a.png", 32), PICTURE)
    save(PICTURE * np.uint16(16))
    with pytest.raises(StudyError, match="a depth of 12 bits"):
        read_picture(tmp_path / "a.png", 32)


def test_pictures_of_zero_and_one(tmp_path):
    save_pictures(tmp_path / "binary", [*(GREY[:5] // 128), GREY[5]])
    assert np.array_equal(
        read_images(tmp_path / "binary", 8).images[:5, ..., 0], GREY[:5] // 128 * 255
    )
    save_pictures(tmp_path / "one dark", [GREY[0] // 128, *GREY[1:5]])
    assert read_images(tmp_path / "one dark", 8).images[0].max() == 1


def test_dim_pictures_need_their_range(tmp_path):
    save_pictures(tmp_path, [*(GREY[:20] // 17), GREY[20]])
    with pytest.raises(StudyError, match="brightest pixel is 15"):
        read_images(tmp_path, 8)
    found = read_images(tmp_path, 8, value_range=(0, 15))
    assert np.array_equal(found.images[:20, ..., 0], GREY[:20] // 17 * 17)


def test_every_page_of_a_tiff_is_read(tmp_path):
    for name, images in (("a", GREY[:3]), ("b", GREY[3:6] * np.uint16(257))):
        first, *rest = map(Image.fromarray, images)
        (tmp_path / name).mkdir()
        first.save(tmp_path / name / "stack.tif", save_all=True, append_images=rest)
    found = read_images(tmp_path, 8)
    assert np.array_equal(found.images[..., 0], GREY[:6]) and "".join(found.labels) == "aaabbb"


def test_signed_float_and_negative_tiffs(tmp_path):
    def read(values, tags=(), **options):
        Image.fromarray(values).save(tmp_path / "a.tif", tiffinfo=dict(tags))
        return read_images(tmp_path / "a.tif", 8, **options).images[0, ..., 0]

    grey, signed = GREY[0], {339: 2}
    wide = grey.astype(int)
    assert np.array_equal(read((wide * 257 - 32768).astype(np.uint16), signed), grey)
    assert np.array_equal(read((wide * 128.498).astype(np.uint16), signed), grey)
    assert np.array_equal(read((wide - 128).astype(np.uint8), signed), grey)
    assert np.array_equal(read((grey / 255).astype(np.float32)), grey)
    assert np.array_equal(read(grey * np.uint16(257), {262: 0}), 255 - grey)
    scan = (wide * 8 - 1000).astype(np.uint16)
    with pytest.raises(StudyError, match=r"signed int16 pixels run from -\d+ .*data\.range"):
        read(scan, signed)
    assert np.array_equal(read(scan, signed, value_range=(-1000, 1040)), grey)


@pytest.mark.parametrize("mode", ["RGBA", "LA", "array"])
def test_ink_on_a_transparent_ground_stays_visible(tmp_path, mode):
    ink = GREY[0] > 180
    icons = np.zeros((2, 8, 8, 4), np.uint8)
    icons[1, ..., :3], icons[..., 3] = 255, 255 * ink
    if mode == "array":
        np.save(tmp_path / "icons.npy", icons)
    else:
        for index, icon in enumerate(icons):
            Image.fromarray(icon).convert(mode).save(tmp_path / f"{index}.png")
    assert np.array_equal(read_images(tmp_path, 8).images[..., 0], [255 * ~ink, 255 * ink])


def read_mask(mask, side):
    return holes_in([(side, side)], mask, side)[side, side]


HOLE = np.pad(np.ones((2, 3), bool), [(1, 5), (4, 1)])


def layer(colour, alpha):
    return np.dstack([np.broadcast_to(colour, (8, 8, 3)), 255 * alpha]).astype(np.uint8)


@pytest.mark.parametrize(
    "mask",
    [
        HOLE,
        HOLE.astype(np.uint8),
        HOLE * np.uint16(4095),
        HOLE[..., None] * np.uint8([255, 0, 0]),
        np.pad(HOLE.repeat(5, 0).repeat(5, 1), [(0, 0), (7, 7)]),
        layer(255, HOLE),
        layer([255, 0, 0], HOLE),
        layer(0, ~HOLE),
        layer(GREY[0, ..., None], ~HOLE),
    ],
)
def test_masks_as_people_draw_them(mask):
    assert np.array_equal(read_mask(Image.fromarray(mask), 8), HOLE)


def test_a_thin_stroke_survives_scaling():
    stroke = np.zeros((280, 280), bool)
    stroke[98:102, 50:200] = True
    covered = stroke.reshape(28, 10, 28, 10).any((1, 3))
    assert np.array_equal(read_mask(Image.fromarray(stroke), 28), covered)


def test_a_mask_that_could_mean_either_is_refused():
    with pytest.raises(StudyError, match="paint the hole white"):
        read_mask(Image.fromarray(layer(0, HOLE)), 8)
