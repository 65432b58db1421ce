"""Conditional models and guidance."""

import math

import numpy as np
import pytest
import torch

from diffusion.core.errors import StudyError
from diffusion.gaussian import guided
from diffusion.models import build_model, load_model, save_model
from diffusion.models.classes import Classes, cluster_labels
from diffusion.sampling import SAMPLERS, generate, make_grid, sample
from diffusion.schedules import Level, make_schedule
from diffusion.settings import ModelSettings, SampleSettings, TrainSettings
from diffusion.sources import Samples
from diffusion.study.behaviour import STEPS, observe
from diffusion.study.params import Study
from diffusion.training import Trainer
from tests.helpers import TINY_NETWORK, gaussian_denoiser, tiny_model

MEANS, SHARES, STD = torch.tensor([-0.4, 0.4]), torch.tensor([0.7, 0.3]), 0.2


def log_joint(x, level):
    """log p(x, class), but for a constant, for the mixture noised to the level."""
    variance = (level.signal * STD) ** 2 + level.noise**2
    return SHARES.log() - (x - level.signal * MEANS) ** 2 / (2 * variance)


def mixture_denoiser(x, level):
    each = gaussian_denoiser(MEANS, STD)(x, level)
    return (log_joint(x, level).softmax(1) * each).sum(1, keepdim=True)


def closed_form(guidance):
    """Tweedie's formula on the gradient of log[p(x)·p(class 1 | x)^guidance]."""

    @torch.enable_grad()
    def denoise(x, level):
        joint = log_joint(x := x.detach().requires_grad_(), level)
        density = joint.logsumexp(1) + guidance * joint.log_softmax(1)[:, 1]
        (score,) = torch.autograd.grad(density.sum(), x)
        return (x.detach() + level.noise**2 * score) / level.signal

    return denoise


@pytest.mark.parametrize("guidance", [0, 1, 3])
def test_guidance_is_the_score_of_the_sharpened_mixture(guidance):
    ours = guided(gaussian_denoiser(MEANS[1], STD), mixture_denoiser, guidance)
    x = torch.linspace(-2, 2, 41, dtype=torch.float64)[:, None]
    for level in map(Level.from_log_snr, (-4, 0, 4)):
        torch.testing.assert_close(ours(x, level), closed_form(guidance)(x, level))


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_every_sampler_follows_guidance(sampler):
    grid = make_grid(make_schedule("linear", 100))
    ours = guided(gaussian_denoiser(MEANS[1], STD), mixture_denoiser, 3)
    drawn, exact = (sample(each, (200, 1), grid, sampler) for each in (ours, closed_form(3)))
    torch.testing.assert_close(drawn, exact, atol=2e-3, rtol=0)
    assert drawn.min() > 0 and drawn.mean() > MEANS[1]


def shades(count=400):
    """Three quarters dark, and the rest light."""
    labels = (torch.arange(count) % 4 == 0).long()
    grain = torch.randint(20, (count, 8, 8, 1))
    return (40 + 150 * labels.view(-1, 1, 1, 1) + grain).byte(), labels


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Through its checkpoint."""
    described = ModelSettings(T=30, network=TINY_NETWORK, condition="labels")
    model = build_model(described, 8, 1, classes=["dark", "light", "unseen"])
    settings = TrainSettings(steps=150, batch_size=32)
    Trainer(model.network, model.objective(settings), shades(), settings).fit()
    save_model(model, path := tmp_path_factory.mktemp("model") / "model.safetensors")
    return load_model(path)


def test_a_model_draws_the_class_that_is_asked_for(trained):
    settings = SampleSettings(n=20, sampler="fast", guidance=2)
    dark, light = (generate(trained, settings, label=name).images for name in ("dark", "light"))
    assert dark.mean((1, 2, 3)).max() < 100 and light.mean((1, 2, 3)).min() > 150


def test_samples_follow_the_class_shares_and_name_their_classes(trained, tmp_path):
    generate(trained, SampleSettings(n=400, sampler="fast")).save(tmp_path / "samples.npz")
    samples = Samples.load(tmp_path / "samples.npz")
    assert np.bincount(samples.labels, minlength=3) == pytest.approx([300, 100, 0], abs=30)
    assert samples.labels.max() == 1
    assert ((samples.images.mean((1, 2, 3)) > 125) == samples.labels).mean() > 0.95


def test_a_samples_class_depends_on_its_seed_and_index_alone():
    classes = Classes.for_condition("labels", "abc")
    assert torch.equal(classes.draw(50, 1)[:20], classes.draw(20, 1))
    assert not torch.equal(classes.draw(20, 1), classes.draw(20, 2))


def test_labels_are_dropped_and_leave_the_noise_as_it_was():
    images, labels = shades(4000)
    settings, batches = TrainSettings(label_dropout=0.2), []
    for condition in ("labels", "none"):
        model = build_model(ModelSettings(condition=condition), 8, 1, classes="ab")
        objective = model.objective(settings)
        data, _ = objective.prepare([images, labels], TrainSettings())
        torch.manual_seed(0)
        batches.append(objective.corrupt(*data))
    assert torch.equal(batches[0][0], batches[1][0])
    assert (batches[0][3] == 2).float().mean() == pytest.approx(0.2, abs=4 * math.sqrt(0.16 / 4000))


def test_clusters_part_what_differs_without_reading_a_label():
    images, labels = shades()
    found = cluster_labels(images)
    assert found.max() < 4 and all(len(labels[found == c].unique()) == 1 for c in found.unique())
    objective = tiny_model(condition="clusters").objective(TrainSettings())
    assert torch.equal(objective.prepare([images, labels.flip(0)], TrainSettings())[0][1], found)


def test_what_cannot_be_asked_for_is_refused(trained):
    few = SampleSettings(n=2)
    with pytest.raises(StudyError, match="no class 'unseen'; it has 'dark', 'light'"):
        generate(trained, few, label="unseen")
    with pytest.raises(StudyError, match="has no classes"):
        generate(tiny_model(), few, label=1)
    with pytest.raises(StudyError, match="has no classes"):
        generate(tiny_model(), SampleSettings(n=2, guidance=2))
    with pytest.raises(StudyError, match="use clusters"):
        tiny_model(condition="labels")
    with pytest.raises(StudyError, match="a label for each"):
        trained.objective(TrainSettings()).prepare([shades()[0]], TrainSettings())


def test_arms_that_differ_in_guidance_alone_share_a_training_on_any_data():
    arms = {"plain": {}, "guided": {"sample": {"guidance": 2}}}
    data, judges = {"name": "cifar10"}, {"judges": ["random"]}
    seen = observe(Study(seeds=[0], arms=arms, condition="labels", data=data, features=judges))
    assert all(seen["plain"][key] == seen["guided"][key] for key in STEPS["train"])
    assert seen["plain"]["samples"] != seen["guided"]["samples"]


def test_further_training_on_one_class_keeps_the_others():
    model, (images, labels) = (
        build_model(ModelSettings(condition="labels"), 8, 1, classes="ab"),
        shades(),
    )
    for each in (labels, 0 * labels):
        model.objective(TrainSettings()).prepare([images, each], TrainSettings())
    assert model.classes.shares.tolist() == [0.875, 0.125]
