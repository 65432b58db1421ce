import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from pytest import approx
from torch import nn

from diffusion.core.errors import StudyError
from diffusion.core.hardware import Hardware
from diffusion.metrics import (
    check_judge,
    load_judge,
    prepare_judge,
    register_judge,
    score_samples,
    stored_judges,
)
from diffusion.metrics.damage import blurred, noised, shuffled
from diffusion.settings import FeatureSettings, validated
from diffusion.settings.judges import JudgeSettings
from diffusion.sources import Dataset
from diffusion.sources.pixels import quantised, to_uint8
from tests.helpers import ROOT, code_blocks

CPU = Hardware(torch.device("cpu"), torch.float32)


@register_judge("thumbnail")
def thumbnail(size, channels, side=2):
    return lambda x: nn.functional.adaptive_avg_pool2d(x, side).view(len(x), -1)


@register_judge("projection")
class Projection(nn.Module):
    def __init__(self, size, channels, features):
        super().__init__()
        self.layer = nn.Linear(channels * size**2, features)
        self.register_buffer("mean", torch.zeros(()))

    def fit(self, images, labels):
        self.mean += images.mean() / 127.5 - 1

    def forward(self, x):
        return self.layer(x.view(len(x), -1) - self.mean).relu()


def prepared(entry, dataset, steps=60, **more):
    return prepare_judge(validated(JudgeSettings, entry), dataset, steps, CPU, **more)


@pytest.fixture(scope="module")
def pool(mnist):
    rows = np.random.default_rng(0).permutation(60_000)[:8000]
    return mnist.train_images[rows, 2::2, 2::2].copy(), mnist.train_labels[rows]


@pytest.fixture(scope="module")
def digits(pool, mnist):
    images, labels = pool
    return Dataset(
        images[:2000], labels[:2000], images[2000:3000], labels[2000:3000], mnist.classes
    )


@pytest.fixture(scope="module")
def few(digits):
    """500 digits."""
    train, held_out = slice(400), slice(100)
    return Dataset(
        *(digits.train_images[train], digits.train_labels[train]),
        *(digits.held_out_images[held_out], digits.held_out_labels[held_out], digits.classes),
    )


@pytest.fixture(scope="module")
def conv(digits):
    return prepared("conv", digits, 150)


def test_damage_is_what_it_says():
    grey = np.full((50, 13, 13, 3), 128, np.uint8)
    assert noised(grey, 16).std() == approx(16, rel=0.02)
    line = np.zeros((1, 13, 13, 1), np.uint8)
    line[:, 6] = 255
    assert blurred(line, 1)[0, 4:9, 6, 0].tolist() == [14, 62, 102, 62, 14]
    ramp = np.arange(169, dtype=np.uint8).reshape(1, 13, 13, 1)
    mixed = shuffled(ramp, 0.25)
    assert (mixed != ramp).sum() == 4 * 9 and sorted(mixed.flat) == sorted(ramp.flat)


@pytest.mark.parametrize("labelled", [True, False])
def test_the_default_judges_pass_and_rank_samples(labelled, digits, pool):
    if not labelled:
        zeros = {"train_labels": np.zeros(2000, int), "held_out_labels": np.zeros(1000, int)}
        digits = replace(digits, **zeros, classes=np.array(["all"]))
    fresh, labels = (part[3000:] for part in pool)
    for entry in FeatureSettings().judges:
        scorer = prepare_judge(entry, digits, 60, CPU)
        assert scorer.outcome["votes"] and not scorer.outcome["labels_unlearnable"]
        real, *worse = (
            score_samples(scorer, images[:500])
            for images in (fresh, fresh[labels < 5], fresh[labels < 2])
        )
        assert real["n"] == 500 and real["frechet"] < 2 * real["floor"]
        assert 1.5 * real["frechet"] < worse[0]["frechet"] < worse[1]["frechet"]


def test_labels_are_used_only_if_they_can_be_learnt(conv, digits, rng, tmp_path):
    assert conv.outcome["labels_used"] and conv.outcome["accuracy"] > 0.8
    folders = replace(
        digits,
        train_labels=rng.integers(3, size=2000),
        held_out_labels=rng.integers(3, size=1000),
        classes=np.array(["00000", "00001", "00002"]),
    )
    scorer = prepared("conv", folders, 40, progress_file=tmp_path / "progress")
    said = [
        scorer.outcome[key] for key in ("labels_used", "labels_unlearnable", "accuracy", "votes")
    ]
    assert said == [False, True, None, True]
    assert "00000" not in score_samples(scorer, digits.train_images[:16])["classes"]


def test_a_judge_that_is_blind_to_grain_has_no_vote(rng):
    """As on photographs, the class is in the coarse shapes, beside which grain averages out."""
    coarse = torch.randn(2000, 3, 4, 4)
    blocks = nn.functional.interpolate(0.5 * coarse, 24)
    images, labels = to_uint8(blocks).copy(), coarse[:, 0].flatten(1).argmax(1).numpy()
    classes = np.arange(16).astype(str)
    dataset = Dataset(images[:1500], labels[:1500], images[1500:], labels[1500:], classes)
    outcome = prepared("dense", dataset, 40).outcome
    assert outcome["labels_used"] and not outcome["votes"] and "noise" in outcome["reason"]
    noise = prepared("random", dataset).outcome["examination"]
    assert noise["damages"]["noise"]["distances"][0] > 3 * noise["floor"]


@pytest.mark.parametrize("name", ["conv", "random"])
def test_the_floor_of_500_digits_is_what_fresh_digits_score(name, few, pool):
    scorer = prepared(name, few, 250)
    assert scorer.outcome["votes"]
    for count in (50, 400):
        draws = scorer.judge.features(pool[0][3000:]).split(count)[:10]
        fresh = np.mean([scorer.distance(draw) for draw in draws])
        assert scorer.floor(count) == approx(fresh, rel=0.3)


def test_no_judge_learns_from_the_images_of_the_floor(few):
    taught = []

    @register_judge("spy")
    def spy(size, channels):
        network = nn.Flatten()
        network.fit = lambda images, labels: taught.extend(images)
        return network

    spare = ((prepared("spy", few).real("spare") + 1) * 127.5).round().byte().numpy()
    spare, seen = ({image.tobytes() for image in part} for part in (spare, taught))
    assert (len(spare), len(seen), len(spare & seen)) == (100, 300, 0)


def test_balancing_takes_out_the_shares_of_the_classes(conv, pool):
    fresh, labels = (part[3000:] for part in pool)
    skewed = fresh[(labels < 5) | (np.arange(len(fresh)) % 4 == 0)]
    scores = score_samples(conv, skewed)
    assert scores["class_imbalance"] == approx(0.3, abs=0.06)
    assert scores["frechet_balanced"] < 2 * scores["floor"] < scores["frechet"] / 2


def test_files_repeat_and_reopen_with_the_real_features(few, tmp_path):
    for folder in "ab":
        made = prepared("conv", few, 5, folder=tmp_path / folder)
    for file in (tmp_path / "a").iterdir():
        assert file.read_bytes() == (tmp_path / "b" / file.name).read_bytes()
    assert json.loads((tmp_path / "a/conv.outcome.json").read_text()) == made.outcome
    assert stored_judges(tmp_path / "a") == ["conv"]
    opened, samples = load_judge(tmp_path / "a", "conv", None), few.train_images[:16]
    assert score_samples(opened, samples) == score_samples(made, samples)
    assert score_samples(made, quantised(few.held_out_images, 2), 2)["frechet"] < 1e-6


def test_a_judge_of_the_first_release_still_scores(tmp_path):
    shutil.copy(ROOT / "tests/stored/judge-1.safetensors", tmp_path / "conv.safetensors")
    dataset = Dataset.load(ROOT / "tests/stored/dataset-1.npz")
    scores = score_samples(load_judge(tmp_path, "conv", dataset), dataset.held_out_images)
    assert scores["frechet"] < 1e-6 < scores["floor"]


@pytest.mark.parametrize("features", [2, 3000])
def test_a_plugin_needs_no_head_and_may_have_any_number_of_features(features, few, tmp_path):
    made = prepared({"name": "projection", "features": features}, few, folder=tmp_path)
    opened = load_judge(tmp_path, f"projection_{features}", few)
    scores = score_samples(opened, few.held_out_images)
    assert made.outcome["features"] == features and made.outcome["accuracy"] is None
    assert set(scores) == {"n", "frechet", "floor", "kid", "precision", "recall"}
    assert scores["frechet"] < 1e-6 < scores["floor"]


def test_a_judge_of_brightness_alone_has_no_vote(few):
    outcome = prepared({"name": "thumbnail", "side": 1}, few).outcome
    assert not outcome["votes"] and "shuffled patches" in outcome["reason"]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("inception", "unknown judge 'inception'; choose from conv, dense"),
        ({"name": "conv", "width": 3}, "its options: none"),
        ({"name": "pretrained"}, "its options: model, size"),
        ({"name": "pretrained", "model": "a/b", "size": "large"}, "pretrained.size"),
        ({"name": "pretrained", "model": "./nowhere"}, "nowhere is not a folder"),
        ({"name": "conv", "label": "../x"}, "label"),
    ],
)
def test_a_bad_entry_is_refused_at_once(entry, message):
    with pytest.raises(StudyError, match=message):
        check_judge(validated(JudgeSettings, entry))


def test_entries_have_labels_of_their_own():
    resnet = {"name": "pretrained", "model": "timm/resnet18.a1_in1k", "size": 96}
    written = ["conv", resnet, resnet | {"model": "/models/网/", "size": 64, "label": "mine"}]
    settings = validated(FeatureSettings, {"judges": written})
    assert [each.label for each in settings.judges] == ["conv", "resnet18_a1_in1k_96", "mine"]
    assert settings.model_dump(mode="json")["judges"] == written
    with pytest.raises(StudyError, match="two are called resnet18_a1_in1k_96"):
        validated(FeatureSettings, {"judges": [resnet, resnet | {"model": "resnet18.a1_in1k"}]})


def test_the_examples_of_the_manual_run(digits, pool):
    given = {"__name__": "example", "dataset": digits, "images": pool[0][-500:]}
    exec("".join(code_blocks("docs/judges.md", "python")), given)
    assert given["scores"]["frechet"] < 2 * given["scores"]["floor"] and given["copied"] < 0.05
