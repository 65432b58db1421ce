import json
import shlex
import subprocess
import sys
from typing import get_args

import numpy as np
import pytest
from PIL import Image

from diffusion.cli import main
from diffusion.core.names import SamplerName
from diffusion.sampling import SAMPLERS
from tests.helpers import code_blocks


@pytest.fixture
def cli(finished, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    places = {
        "MODEL": finished / "data/checkpoints/candidate-0.safetensors",
        "STUDY": finished.folder,
    }

    def run(line):
        main([str(places.get(word, word)) for word in line.split()])
        return capsys.readouterr().out

    return run


def pixels(path):
    return np.array(Image.open(path))


def test_help_does_not_load_the_numerical_libraries():
    code = "import sys, diffusion.cli; assert not {'torch', 'numpy', 'pydantic'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
    assert get_args(SamplerName) == tuple(SAMPLERS)


def test_snr(cli):
    assert cli("snr 1 --schedule Linear -T 1000") == "258\n"


def test_sample_writes_a_sheet_or_a_folder_that_can_be_scored(cli):
    cli("sample MODEL -n 4 -o sheet.png --sampler ddim --steps 5")
    cli("sample MODEL -n 70 -o many --sampler ddim --steps 5")
    assert np.abs(pixels("sheet.png")[:12, 13:] - pixels("many/000001.png").astype(int)).max() <= 1
    scores = json.loads(cli("score many --study STUDY"))
    assert scores["conv"]["n"] == 70 and scores["conv"]["frechet"] > scores["conv"]["floor"]


def test_the_docs_commands_run(study, monkeypatch, capsys):
    """In this process, since each new one takes seconds to import torch."""
    (commands,) = code_blocks("docs/command-line.md", "sh")
    assignment, *lines = commands.splitlines()
    monkeypatch.chdir(study.folder)
    for line in lines:
        main(shlex.split(line.replace("$model", assignment.removeprefix("model=")))[1:])
    assert capsys.readouterr().out.endswith("258\n")
    assert len(list((study / "edited").glob("*.png"))) == 2


def test_held_out_images_score_zero(cli, finished):
    np.savez("real.npz", np.load(finished / "data/dataset.npz")["held_out_images"])
    assert json.loads(cli("score real.npz --study STUDY"))["random"]["frechet"] == 0


def test_edit_and_inpaint(cli, rng):
    image, hole = (
        rng.integers(0, 256, (12, 12), dtype=np.uint8),
        np.arange(144).reshape(12, 12) > 71,
    )
    Image.fromarray(image).save("a.png")
    Image.fromarray(hole).save("mask.png")
    cli("edit MODEL a.png --snr 1e6 -o light.png")
    cli("inpaint MODEL a.png --mask mask.png -o filled")
    assert np.abs(pixels("light.png").astype(int) - image).mean() < 10
    same = pixels("filled/a.png") == image
    assert same[~hole].all() and same[hole].mean() < 0.2


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("edit MODEL a.png --snr 1 -o a.png", "already exists"),
        ("edit MODEL a.png --snr 1 -o .", "already exists"),
        ("init .", "nothing was changed"),
        ("edit MODEL a.png --snr -1 -o b.png", "0 or more"),
        ("edit MODEL none.png --snr 1 -o b.png", "cannot read the image none.png"),
        ("inpaint MODEL a.png --mask a.png -o b.png", "needs a white part"),
        ("sample a.png -o b.png", "not a checkpoint"),
        ("sample MODEL --sampler best -o b.png", "sampler: should be 'ancestral'"),
        ("score .", "has no judges"),
        ("score . --study STUDY", "has 1 images"),
    ],
)
def test_refusals_change_nothing(cli, tmp_path, line, message):
    Image.new("L", (12, 12)).save("a.png")
    before = (tmp_path / "a.png").read_bytes()
    with pytest.raises(SystemExit, match=message):
        cli(line)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [before]
