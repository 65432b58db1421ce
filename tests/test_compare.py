"""`diffusion-study compare`, on real digits that stand in for samples."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from diffusion.cli import main
from diffusion.metrics.damage import noised
from diffusion.study.outside import sets_of


@pytest.fixture
def compare(mnist, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    digits = mnist.train_images[:, ::2, ::2]
    np.savez("real.npz", x_train=digits[:1000], x_test=digits[1000:1500])
    fresh = np.split(digits[2000:3800], 6)
    arms = {"fresh": fresh[:3], "grainy": [noised(part, 64) for part in fresh[3:]]}
    for arm, sets in (arms | {"copies": np.split(digits[:900], 3)}).items():
        Path(arm).mkdir()
        for seed, images in enumerate(sets):
            np.save(f"{arm}/seed {seed}.npy", images)

    def run(*arms):
        main(["compare", *arms, "--real", "real.npz", "--judge", "random", "-o", "out"])
        summary = json.loads(Path("out/metrics/summary.json").read_bytes())
        return summary, Path("out/metrics/report.md").read_text("utf-8")

    return run


def test_fresh_images_beat_grainy_ones_and_copies_do_not(compare):
    summary, report = compare("grainy", "fresh", "copies")
    said = {arm: found["verdict"] for arm, found in summary["difference"].items()}
    assert said == {"fresh": "fresh is better", "copies": "undecided"}
    assert summary["copied"]["copies"] == 1 and summary["copied"]["fresh"] < 0.05
    assert summary["ratio"]["fresh"]["mean"] < 0.5 and "plots/samples.png" in report


def test_one_set_an_arm_does_not_cover_trainings_luck(compare):
    Path("pictures").mkdir()
    for index, image in enumerate(np.load("fresh/seed 0.npy")[:100]):
        Image.fromarray(image[..., 0]).save(f"pictures/{index}.png")
    summary, report = compare("pictures", "grainy/seed 1.npy")
    assert summary["samples"] == {"pictures": 100, "seed_1": 100}
    assert summary["difference"]["seed_1"]["verdict"] == "undecided"
    assert "training's luck is not covered" in report and "cut at random to 100" in report


@pytest.mark.parametrize(
    ("arms", "message"),
    [(["fresh", "./fresh"], "two or more different"), (["fresh", "none"], "none does not exist")],
)
def test_a_refusal_writes_nothing(compare, arms, message):
    with pytest.raises(SystemExit, match=message):
        compare(*arms)
    assert not Path("out").exists()


def test_arms_are_named_by_as_much_of_their_paths_as_tells_them_apart(tmp_path):
    folders = [tmp_path / name / "samples" for name in ("a|b", "=c")]
    for folder in folders:
        folder.mkdir(parents=True)
    assert list(sets_of(folders)) == ["a_b_samples", "c_samples"]
