from functools import partial

import numpy as np
import pytest
from PIL import Image

from diffusion.core.errors import StudyError
from diffusion.models import build_model
from diffusion.sampling import SAMPLERS, edit, inpaint
from diffusion.settings import ModelSettings
from tests.helpers import TINY_NETWORK, gaussian_denoiser, jolted, tiny_model

HOLE = np.arange(64).reshape(8, 8) >= 32


@pytest.fixture
def images(rng):
    return rng.integers(0, 256, (40, 8, 8, 1), dtype=np.uint8)


def exact_model(schedule, denoise):
    model = tiny_model(schedule=schedule, T=300)
    model.denoiser = lambda hardware: denoise
    return model


def change(a, b):
    return np.abs(a.astype(int) - b).mean()


@pytest.mark.parametrize("schedule", ["linear", "cosine", "ve"])
def test_a_light_edit_stays_close(schedule, images):
    assert change(edit(tiny_model(schedule=schedule, T=300), images, 1e9), images) < 3


def test_an_snr_means_the_same_under_every_schedule(images):
    models = [exact_model(name, gaussian_denoiser(0, 0.5)) for name in ("linear", "cosine", "ve")]
    changes = np.array(
        [[change(edit(model, images, snr), images) for model in models] for snr in (100, 10, 1)]
    )
    assert (np.diff(changes, axis=0) > 5).all()
    assert np.allclose(changes, changes[:, :1], rtol=0.08)


@pytest.mark.parametrize("sampler", SAMPLERS)
@pytest.mark.parametrize("resample", [1, 2])
def test_inpainting_keeps_known_pixels_and_ignores_the_hole(sampler, resample, images):
    model = tiny_model()
    jolted(model.network)
    options = {"sampler": sampler, "resample": resample, "steps": 4}
    filled = inpaint(model, images, HOLE, **options)
    assert np.array_equal(filled[:, ~HOLE], images[:, ~HOLE])
    assert change(filled[:, HOLE], images[:, HOLE]) > 30
    assert np.array_equal(filled, inpaint(model, images * ~HOLE[..., None], HOLE, **options))


def test_resampling_mends_the_seam():
    def flat_images(x, level):
        """The exact denoiser when all the pixels share one N(0, 0.5²) value."""
        gain = level.signal * 0.25 / (level.signal**2 * 0.25 + level.noise**2 / 64)
        return (gain * x.mean((1, 2, 3), keepdim=True)).expand_as(x)

    model, images = exact_model("cosine", flat_images), np.full((64, 8, 8, 1), 200, np.uint8)
    seams = [change(inpaint(model, images, HOLE, steps=5, resample=n), images) for n in (1, 6)]
    assert seams[1] < seams[0] / 2


def test_pil_images_lists_and_paths_act_as_arrays_do(images, tmp_path):
    model, images = tiny_model(), images[:2]
    pictures = [Image.fromarray(image[..., 0]).convert("RGB") for image in images]
    pictures[0].save(tmp_path / "a.png")
    edited, filled = edit(model, images, 1), inpaint(model, images, HOLE, steps=3)
    for form in (pictures, list(images), list(images[..., 0]), [tmp_path / "a.png", images[1]]):
        assert np.array_equal(edit(model, form, 1), edited)
    assert np.array_equal(edit(model, pictures[0], 1), edit(model, images[:1], 1))
    assert np.array_equal(inpaint(model, pictures, Image.fromarray(HOLE), steps=3), filled)
    assert edit(model, pictures[0].resize((40, 30)), 1).shape == (1, 30, 40, 1)
    with pytest.raises(StudyError, match="not int"):
        edit(model, [1], 1)


def test_refusals(images):
    with pytest.raises(StudyError, match="on tokens"):
        edit(tiny_model(forward_process={"name": "absorbing"}), images, 1)
    with pytest.raises(StudyError, match="uint8 images of shape"):
        edit(tiny_model(), images / 255, 1)
    with pytest.raises(StudyError, match="bool array"):
        inpaint(tiny_model(), images, HOLE[:4])


def test_a_class_and_guidance_steer_edits(images):
    settings = ModelSettings(T=30, network=TINY_NETWORK, condition="labels")
    model, images = build_model(settings, 8, 1, classes=["cat", "dog"]), images[:2]
    jolted(model.network)
    for redraw in (
        partial(edit, model, images, 0.1, steps=3),
        partial(inpaint, model, images, HOLE, steps=3),
    ):
        asked = [{}, {"label": "cat"}, {"label": "dog"}, {"label": "dog", "guidance": 3}]
        assert len({redraw(**options).tobytes() for options in asked}) == 4
        assert np.array_equal(redraw(label="dog", guidance=0), redraw())
        with pytest.raises(StudyError, match="needs a class"):
            redraw(guidance=2)
    with pytest.raises(StudyError, match="has no classes"):
        edit(tiny_model(), images, 1, label="cat")
