"""The commands read their inputs as a dataset is read."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from diffusion.cli import commands, main
from diffusion.models import build_model, save_model
from diffusion.settings import ModelSettings
from tests.helpers import TINY_NETWORK, jolted, tiny_model
from tests.source_helpers import GREY


@pytest.fixture
def cli(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(commands, "dedicate_process", lambda: None)
    model = tiny_model(T=300)
    jolted(model.network)
    save_model(model, Path("model.safetensors"))

    def run(command, options):
        main([command, "model.safetensors", *options.split(), "--steps", "3", "-o", "out"])
        return np.stack([Image.open(file) for file in sorted(Path("out").iterdir())]).astype(int)

    return run


@pytest.mark.parametrize(
    ("stored", "shown"),
    [(GREY[0] * np.uint16(16), GREY[0]), (GREY[0] // 128, GREY[0] // 128 * 255)],
    ids=["12 bits", "0 and 1"],
)
def test_edit_does_not_take_other_depths_for_black(cli, stored, shown):
    Image.fromarray(stored).save("a.png")
    assert np.abs(cli("edit", "a.png --snr 1e9") - shown).mean() < 5


def test_edit_reads_every_part_of_an_array_file(cli):
    np.savez("a.npz", x_train=GREY[:2] / 50 - 2, x_test=GREY[2:3] / 50 - 2)
    with pytest.raises(SystemExit, match="--range"):
        cli("edit", "a.npz --snr 1e9")
    assert np.abs(cli("edit", "a.npz --snr 1e9 --range -2 3.1") - GREY[[2, 0, 1]]).mean() < 5


def test_inpaint_redraws_a_hole_erased_to_transparent(cli):
    hole = np.pad(np.ones((4, 4), bool), 2)
    Image.fromarray(GREY[0]).save("a.png")
    Image.fromarray(np.dstack([GREY[0], np.uint8(255) * ~hole])).save("erased.png")
    changed = cli("inpaint", "a.png --mask erased.png")[0] != GREY[0]
    assert changed[hole].mean() > 0.8 and not changed[~hole].any()


def test_inpaint_covers_a_thin_stroke(cli):
    stroke = np.zeros((280, 280), bool)
    stroke[40:44] = True
    Image.fromarray(GREY[0]).save("a.png")
    Image.fromarray(stroke).save("stroke.png")
    changed = cli("inpaint", "a.png --mask stroke.png")[0] != GREY[0]
    assert changed[1].mean() > 0.8 and np.flatnonzero(changed.any(1)).tolist() == [1]


def test_pictures_of_several_sizes_come_back_at_their_own(cli, rng):
    Path("in").mkdir()
    pictures = [rng.integers(0, 256, shape, np.uint8) for shape in ((20, 30, 3), (24, 16))]
    for name, picture in zip("ab", pictures, strict=True):
        Image.fromarray(picture).save(f"in/{name}.png")
    Image.fromarray(np.arange(64).reshape(8, 8) >= 32).save("mask.png")
    for out in ("out", "sheet.png"):
        main(f"inpaint model.safetensors in --mask mask.png --steps 2 -o {out}".split())
    for name, picture in zip("ab", pictures, strict=True):
        filled = np.asarray(Image.open(f"out/{name}.png"))
        assert filled.shape == picture.shape and np.array_equal(filled[:10], picture[:10])
    assert np.array_equal(np.asarray(Image.open("sheet.png"))[:10, :30], pictures[0][:10])


@pytest.mark.parametrize("command", ["sample -n 1", "edit --snr 0.1 a.png"])
def test_a_class_and_guidance_reach_the_model(cli, command):
    settings = ModelSettings(T=30, network=TINY_NETWORK, condition="labels")
    model = build_model(settings, 8, 1, classes=["cat", "dog"])
    jolted(model.network)
    save_model(model, Path("model.safetensors"))
    Image.fromarray(GREY[0]).save("a.png")
    name, options = command.split(" ", 1)
    drawn = set()
    for asked in ("cat", "dog", "dog --guidance 3"):
        drawn.add(cli(name, f"{options} --class {asked}").tobytes())
        shutil.rmtree("out")
    assert len(drawn) == 3


def test_a_card_can_be_named(cli):
    with pytest.raises(SystemExit, match="this machine has no cuda:99"):
        cli("sample", "--device cuda:99")
