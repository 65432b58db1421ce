"""A `diffusers` U-Net and a plugin's network work as the built-in ones do."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import yaml
from torch import nn

from diffusion.core.errors import StudyError
from diffusion.core.hardware import Hardware
from diffusion.metrics.model_scores import score_model
from diffusion.models import build_model, load_model, save_model
from diffusion.networks import NETWORKS, register_network
from diffusion.networks.steps import StepNumbers
from diffusion.sampling import edit, generate
from diffusion.schedules import make_schedule
from diffusion.settings import ModelSettings, SampleSettings, TrainSettings, validated
from diffusion.study import behaviour
from diffusion.study.checks import check_study
from diffusion.study.params import Study, read_params
from diffusion.study.planning import _uses_plugins
from diffusion.study.report.series import flat_settings
from diffusion.study.report.setup import _recipe
from diffusion.training import Trainer
from diffusion.training.optimizers import make_optimizers
from tests.helpers import ROOT, TINY_NETWORK, code_blocks

pytest.importorskip("diffusers")

UNET = {"style": "diffusers", "block_out_channels": (8, 8), "layers_per_block": 1, "dropout": 0.1}


class Awkward(nn.Module):
    """Has buffers, dropout and shared weights, needs ordinary inputs, and takes only grey."""

    def __init__(self, size, classes, hidden=8, patch=1):
        super().__init__()
        self.patch, pixels = patch, size[0] * size[1]
        self.first, self.norm = nn.Linear(pixels + 1, hidden), nn.BatchNorm1d(hidden)
        self.of_class = nn.Embedding(classes, hidden) if classes else None
        self.middle = nn.Sequential(*[nn.Linear(hidden, hidden), nn.Dropout(0.2)] * 2)
        self.last = nn.Linear(hidden, pixels)

    def forward(self, x, time, labels=None):
        h = self.norm(self.first(torch.cat([x.view(len(x), -1), time[:, None] / 30], 1)))
        if labels is not None:
            h = h + self.of_class(labels).view_as(h)
        return SimpleNamespace(sample=self.last(self.middle(h)).view_as(x))


@pytest.fixture(autouse=True)
def _plugins(monkeypatch):
    monkeypatch.setattr(NETWORKS, "_entries", dict(NETWORKS._entries))
    register_network("awkward")(Awkward)
    register_network("pointwise")(lambda channels: nn.Conv2d(channels, channels, 1))


def new_model(network, **settings):
    return build_model(ModelSettings(T=30, network=network, **settings), (4, 6), 1, classes="ab")


def shipped(network=None, arm=None, **changes):
    params = yaml.safe_load((ROOT / "params.yaml").read_text())
    params["network"] |= network or {}
    params["arms"] = {"mine": {"network": arm} if arm else {}}
    params["data"]["path"] = str(ROOT / "data/mnist")
    return validated(Study, params | changes)


@pytest.mark.parametrize(
    "network",
    [UNET, {"style": "awkward", "told": "step"}, TINY_NETWORK | {"told": "step"}],
    ids=["diffusers", "plugin", "lean"],
)
def test_it_trains_resumes_saves_samples_edits_and_scores(network, tmp_path, cpu, rng):
    images = rng.integers(256, size=(16, 4, 6, 1), dtype=np.uint8)
    data = [torch.from_numpy(images), torch.arange(16) % 2]
    settings = TrainSettings(steps=3, batch_size=4, ema=0.5)

    def start():
        model = new_model(network, condition="labels")
        return model, Trainer(model.network, model.objective(settings), data, settings, 0, cpu)

    (model, whole), (resumed, rest) = start(), start()
    whole.step()
    whole.save(tmp_path / "progress")
    assert torch.equal(whole.fit(), rest.fit(tmp_path / "progress"))
    save_model(resumed, tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    assert loaded.settings == model.settings

    few = SampleSettings(n=2, steps=2, grid="karras", guidance=2)
    drawn = generate(model, few, 0, cpu).images
    assert drawn.std() > 0 and np.array_equal(drawn, generate(loaded, few, 0, cpu).images)
    halved = generate(loaded, few, 0, Hardware(cpu.device, torch.bfloat16)).images
    assert np.abs(halved - drawn.astype(int)).mean() < 1
    assert edit(loaded, images[:2], 1.0, steps=2, hardware=cpu).shape == drawn.shape
    assert np.isfinite([error for _, error in score_model(loaded, images[:2], cpu, 0)[1]]).all()


@pytest.mark.parametrize("name", ["linear", "cosine", "normal", "flow", "ve"])
def test_a_level_is_told_as_its_step_even_in_bf16(name):
    schedule = make_schedule(name, 1000, 0.5)
    clock, levels = StepNumbers(schedule).bfloat16(), schedule.log_snr(schedule.step_times).float()
    assert torch.equal(clock(levels), torch.arange(1000.0))
    others = torch.tensor([99, levels[40:42].mean(), -99])
    assert clock(others).tolist() == pytest.approx([0, 40.5, 999], abs=1e-3)


def test_muon_takes_only_the_matrices_between_hidden_layers():
    def by_muon(network):
        network = new_model(network, condition="labels").network
        taken = {
            p
            for muon in make_optimizers(network, TrainSettings(), torch.float32)[1:]
            for p in muon.parameters
        }
        return {name for name, p in network.module.named_parameters() if p in taken}

    assert by_muon({"style": "awkward"}) == {"middle.0.weight"}
    names = by_muon(UNET)
    assert {"down_blocks.0.resnets.0.conv1.weight", "mid_block.attentions.0.to_q.weight"} < names
    assert not any(part in name for name in names for part in ("emb", "conv_in", "conv_out"))


def test_the_shipped_keys_shape_a_diffusers_unet_until_it_has_a_config(capsys):
    def shape(study):
        config = build_model(study.arm("mine").model, 28, 1).network.module.config
        return config.block_out_channels, config.layers_per_block, config.down_block_types[1]

    style, own = {"style": "Diffusers"}, {"block_out_channels": [8, 16]}
    assert shape(shipped(style)) == shape(shipped(arm=style)) == ([32, 48], 1, "DownBlock2D")
    assert shape(shipped(arm=style | own)) == ([8, 16], 2, "AttnDownBlock2D")
    assert shipped(style | own, {"style": "lean"}).arm("mine") == shipped().arm("mine")
    recipe = _recipe(shipped(style | {"told": "auto"}).arm("mine"), 1)
    assert recipe["Network"].startswith("diffusers U-Net of widths [32, 48], told the step")
    assert "network.widths" not in flat_settings(shipped(style | own).arm("mine"))

    check_study(shipped(style))
    assert "mine: cannot be exported" in capsys.readouterr().err
    check_study(shipped(style, target="v", train={"optimizer": "adamw"}))
    assert "mine: train.lr 0.01 is too high" in capsys.readouterr().err
    check_study(shipped(style, target="v"))
    assert not capsys.readouterr().err


def test_a_plugin_gets_the_shipped_keys_that_it_names_unless_it_is_an_arms_own():
    def patch(study):
        return build_model(study.arm("mine").model, 28, 1).network.module.patch

    style = {"style": "awkward"}
    assert (patch(shipped(style)), patch(shipped(arm=style))) == (2, 1)


def test_the_documented_plugin_learns(mnist, cpu):
    exec(code_blocks("docs/own-network.md", "python")[0], {"__name__": "plugins.plain"})
    model = build_model(shipped({"style": "plain", "width": 8}).arm("mine").model, 7, 1)
    settings, images = TrainSettings(steps=60, batch_size=16), mnist.train_images[:500, ::4, ::4]
    data = [torch.tensor(images)]
    losses = Trainer(model.network, model.objective(settings), data, settings, 0, cpu).fit()
    assert losses[-10:].mean() < losses[:5].mean() / 2


def test_a_plugin_is_known_by_its_files_and_a_diffusers_unet_by_its_trial():
    def trial(study):
        return behaviour._observe_arm(behaviour._in_miniature(study.arm("mine")))["weights"]

    plugin, unet = shipped({"style": "awkward"}), shipped(UNET | {"in_channels": 1})
    assert _uses_plugins(plugin.arm("mine")) and not _uses_plugins(unet.arm("mine"))
    assert trial(plugin) != trial(unet)


@pytest.mark.parametrize(
    ("arm", "changes", "message"),
    [
        ({"style": "laen"}, {}, "unknown network 'laen'; choose from awkward, classic, diffusers"),
        (UNET | {"layers": 1}, {}, "network.layers: unknown key; allowed here: sample_size"),
        (UNET | {"widths": [8]}, {}, "network.widths: this diffusers network does not read it"),
        (UNET | {"in_channels": 3}, {}, "network.in_channels: is 3, but .* make it 1"),
        (UNET | {"sample_size": [28, 32]}, {}, "network.sample_size: is .* make it 28"),
        (UNET | {"num_class_embeds": 10}, {"condition": "labels"}, "make it 11"),
        (UNET | {"block_out_channels": [8] * 4}, {}, "sides that 8 divides, not 28×28"),
        (UNET | {"block_out_channels": 8}, {}, "network.block_out_channels: should be a list"),
        (UNET | {"down_block_types": ["Down", "Down"]}, {}, "cannot be built: .*Down does not"),
        (UNET | {"time_embedding_type": "fourier"}, {}, "choose positional or learned"),
        (UNET, {"forward_process": {"name": "absorbing"}}, "a token model needs network.style"),
        ({"style": "diffusers", "attention": [14]}, {}, "takes down_block_types instead"),
        ({"style": "diffusers", "widths": [0]}, {}, "widths: should be a list of 1 to 6"),
        ({"style": "awkward", "hiden": 4}, {}, "unexpected keyword argument 'hiden'"),
        ({"style": "awkward", "size": 4}, {}, "network.size: follows the data"),
        ({"style": "pointwise"}, {"condition": "labels"}, "no parameter `classes`"),
        ({"style": "pointwise"}, {}, "pointwise cannot take the images: TypeError"),
    ],
)
def test_a_bad_network_is_refused_in_a_line_before_training(arm, changes, message):
    with pytest.raises(StudyError, match=rf"^arms\.mine.*{message}") as error:
        check_study(shipped(arm=arm, **changes))
    assert "\n" not in str(error.value)


def test_a_checkpoint_names_the_plugin_or_extra_that_is_missing(tmp_path, monkeypatch):
    save_model(new_model({"style": "awkward"}), tmp_path / "plugin")
    save_model(new_model(UNET), tmp_path / "unet")
    del NETWORKS._entries["awkward"]
    monkeypatch.setitem(sys.modules, "diffusers", None)
    with pytest.raises(StudyError, match=r"unknown network 'awkward'.*--plugins"):
        load_model(tmp_path / "plugin")
    with pytest.raises(StudyError, match="pip install diffusers"):
        load_model(tmp_path / "unet")


def test_the_replication_has_the_published_size_and_starts_only_its_last_layer_at_zero():
    arm = read_params(ROOT / "studies/replication/params.yaml").arm("cosine")
    weights = dict(build_model(arm.model, 28, 1).network.named_parameters())
    assert round(sum(each.numel() for each in weights.values()), -3) == 367_000
    assert [k for k, x in weights.items() if x.ndim > 1 and not x.any()] == ["conv_out.weight"]
