"""An exported model, sampled by `diffusers` alone, draws what this library draws."""

import json

import numpy as np
import pytest
import torch

from diffusion.cli import main
from diffusion.core.errors import StudyError
from diffusion.models import build_model, export_model, save_model
from diffusion.sampling import make_grid
from diffusion.sampling.loop import last, walk
from diffusion.settings import ModelSettings
from tests.helpers import jolted, tiny_model

diffusers = pytest.importorskip("diffusers")

UNET = {"style": "diffusers", "block_out_channels": [8, 8], "layers_per_block": 1}
T = 24


def unet_model(size=4, network=None, **settings):
    settings = {"T": T, "target": "v", "network": UNET | (network or {})} | settings
    model = build_model(ModelSettings(**settings), size, 3, classes=["cat", "dog"])
    jolted(model.network)
    return model


def largest_gap(model, folder, cpu, label=None):
    """In grey levels, between the two libraries' DDIM from the same noise."""
    pipeline = diffusers.DiffusionPipeline.from_pretrained(folder)
    options = {"num_inference_steps": T, "use_clipped_model_output": True, "output_type": "np"}
    theirs = pipeline(2, torch.manual_seed(1), **options).images
    x = torch.randn(2, 3, *model.image_shape[:2], generator=torch.manual_seed(1))
    levels = make_grid(model.schedule).levels
    denoise = model.denoiser(cpu).given(model.labels(2, label))
    ours = last(walk(denoise, x * levels[0].scale, levels, None, "ddim")).permute(0, 2, 3, 1)
    assert theirs.std() > 0.05
    return np.abs(127.5 * (ours.numpy() + 1) - 255 * theirs).max()


@pytest.mark.parametrize(
    ("settings", "embedding"),
    [
        ({"shift": 1, "size": (4, 6)}, "positional"),
        ({"target": "eps", "schedule": "linear"}, "positional"),
        ({"target": "x0", "network": {"time_embedding_type": "learned"}}, "learned"),
        ({"network": {"told": "log_snr"}, "schedule": "flow"}, "learned"),
        ({"schedule": {"name": "normal", "width": 1}}, "learned"),
    ],
    ids=str,
)
def test_diffusers_alone_draws_the_same_images(settings, embedding, tmp_path, cpu):
    export_model(model := unet_model(**settings), tmp_path)
    assert largest_gap(model, tmp_path, cpu) < 0.05
    config = json.loads((tmp_path / "unet/config.json").read_text())
    assert config["time_embedding_type"] == embedding


def test_classes_are_kept_or_one_is_built_in(tmp_path, cpu, capsys):
    save_model(model := unet_model(condition="labels"), file := tmp_path / "model.safetensors")
    main(["export", str(file), "-o", str(tmp_path / "dog"), "--class", "dog"])
    assert largest_gap(model, tmp_path / "dog", cpu, "dog") < 0.05
    assert largest_gap(model, tmp_path / "dog", cpu, "cat") > 2

    main(["export", str(file), "-o", str(tmp_path / "all")])
    assert "needs class_labels" in capsys.readouterr().out
    classes = json.loads((tmp_path / "all/classes.json").read_text())
    assert (classes["names"], classes["no_class"]) == (["cat", "dog"], 2)
    unet = diffusers.UNet2DModel.from_pretrained(tmp_path / "all", subfolder="unet")
    x, labels = torch.randn(3, 3, 4, 4), torch.arange(3)
    ours = model.network(x, model.schedule.alpha_bar[7:8].logit().float(), labels)
    torch.testing.assert_close(unet(x, 7, labels).sample, ours)
    with pytest.raises(SystemExit, match="already exists"):
        main(["export", str(file), "-o", str(tmp_path / "all")])


@pytest.mark.parametrize(
    ("make", "remedy"),
    [
        (lambda: unet_model(target="bounded_v"), "train with target: v$"),
        (lambda: unet_model(target="flow", schedule="flow"), "train with target: v$"),
        (lambda: unet_model(linear_denoiser=True), "linear_denoiser: false$"),
        (tiny_model, "network.style: diffusers, target: v$"),
        (lambda: tiny_model(forward_process={"name": "absorbing"}), "forward_process.name: null"),
    ],
)
def test_what_would_be_misread_is_refused_with_the_remedy(make, remedy, tmp_path):
    with pytest.raises(StudyError, match=remedy):
        export_model(make(), tmp_path / "out")
    assert not (tmp_path / "out").exists()
