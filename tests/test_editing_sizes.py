"""Pictures of other sizes than the model's come back at their own."""

import numpy as np
import pytest
import torch
from PIL import Image

from diffusion.core.errors import StudyError
from diffusion.sampling import edit, inpaint
from diffusion.sampling.windows import in_windows
from diffusion.schedules import Level
from diffusion.sources import decoding
from tests.helpers import jolted, tiny_model
from tests.test_editing import change, exact_model

PICTURE = np.random.default_rng(0).integers(0, 256, (37, 90, 3), dtype=np.uint8)
CORNER = np.pad(np.ones((15, 20), bool), [(0, 22), (70, 0)])
SCRATCH = np.eye(37, 90, 30, bool)


def drawing(grey):
    """A model whose every image is of one shade."""
    return exact_model("cosine", lambda x, level: torch.full_like(x, grey / 127.5 - 1))


@pytest.mark.parametrize("hole", [CORNER, SCRATCH], ids=["corner", "scratch"])
@pytest.mark.parametrize(("size", "channels"), [(8, 1), ((12, 8), 3)])
def test_known_pixels_are_exact_and_the_hole_does_not_leak(size, channels, hole):
    model = tiny_model(size, channels)
    jolted(model.network)
    (filled,) = inpaint(model, PICTURE, hole, steps=2)
    assert np.array_equal(filled[~hole], PICTURE[~hole])
    assert np.array_equal(inpaint(model, PICTURE * ~hole[..., None], hole, steps=2)[0], filled)


def test_the_model_draws_the_hole_and_leaves_no_seam():
    hole = np.pad(np.ones((160, 80), bool), [(0, 0), (240, 0)])
    row = inpaint(drawing(200), np.full(hole.shape, 50, np.uint8), hole, steps=2)[0, 80, :, 0]
    assert (row[:240] == 50).all() and (row[-20:] == 200).all()
    assert np.abs(np.diff(row.astype(int))).max() < 20


def test_detail_survives_a_light_edit_and_not_a_heavy_one():
    assert change(edit(tiny_model(T=300), PICTURE, 1e9)[0], PICTURE) < 3
    assert (edit(drawing(200), PICTURE[..., 0], 0, steps=2) == 200).all()


def test_windows_cover_the_canvas_and_have_the_models_size():
    def denoise(x, level):
        assert x.shape[2:] == (8, 12)
        return 2 * x

    for canvas in ((8, 13), (8, 50), (31, 12)):
        x = torch.randn(2, 1, *canvas)
        found = in_windows(denoise, (8, 12), canvas)(x, Level.from_log_snr(0))
        assert torch.allclose(found, 2 * x, atol=1e-5)


def test_transparency_outside_the_hole_is_kept():
    layer = np.dstack([PICTURE, PICTURE[::-1, :, 0]])
    (filled,) = inpaint(drawing(200), Image.fromarray(layer), CORNER, steps=2)
    assert np.array_equal(filled[~CORNER], layer[~CORNER]) and (filled[CORNER, 3] == 255).all()
    erased = Image.fromarray(np.dstack([PICTURE, np.uint8(255) * ~CORNER]))
    (filled,) = inpaint(drawing(200), erased, erased, steps=2)
    assert np.array_equal(filled[~CORNER], PICTURE[~CORNER])


def test_a_turned_jpeg_comes_back_as_a_viewer_shows_it(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    large, hole = (each.repeat(2, 0).repeat(2, 1) for each in (PICTURE, CORNER))
    Image.fromarray(np.rot90(large)).save(tmp_path / "a.jpg", exif=exif)
    shown = np.rot90(np.asarray(Image.open(tmp_path / "a.jpg")), -1)
    (filled,) = inpaint(drawing(200), tmp_path / "a.jpg", Image.fromarray(CORNER), steps=2)
    assert np.array_equal((filled != shown).any(-1), hole)


def test_a_mask_of_the_models_size_covers_pictures_of_any_sizes():
    pictures = [np.full(shape, 50, np.uint8) for shape in ((16, 40), (8, 8), (24, 16))]
    left = np.tile(np.arange(8) < 2, (8, 1))
    for mask in (left, Image.fromarray(left)):
        results = inpaint(drawing(200), pictures, mask, steps=2)
        for picture, result in zip(pictures, results, strict=True):
            quarter = picture.shape[1] // 4
            assert result.shape == (*picture.shape, 1)
            assert (result[:, 0] > 100).all() and (result[:, quarter:] == 50).all()


def test_limits(monkeypatch):
    with pytest.raises(StudyError, match="over 16 times as long"):
        edit(tiny_model(), Image.new("L", (200, 10)), 1)
    with pytest.raises(StudyError, match=r"shape \(37, 90\) or \(8, 8\)"):
        inpaint(tiny_model(), PICTURE, CORNER.T)
    monkeypatch.setattr(decoding, "MAX_PIXELS", 3000)
    with pytest.raises(StudyError, match="has 3,330 pixels"):
        edit(tiny_model(), Image.fromarray(PICTURE), 1)
