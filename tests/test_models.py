from types import SimpleNamespace

import numpy as np
import pytest
import safetensors.torch
import torch

from diffusion.core.errors import StudyError
from diffusion.core.hardware import Hardware
from diffusion.core.randomness import SampleNoise
from diffusion.core.tensor_files import TensorFormat
from diffusion.gaussian import Bend
from diffusion.metrics.judges import Judge
from diffusion.models import image_models, load_model, save_model
from diffusion.networks import UNet
from diffusion.sampling import generate
from diffusion.schedules import SCHEDULES, Level, make_schedule, register_schedule
from diffusion.score_sde import ScoreSDEModel
from diffusion.settings import NetworkSettings, SampleSettings
from diffusion.sources import Dataset, Samples
from tests.helpers import ROOT, TINY_NETWORK, jolted, tiny_model

FEW = SampleSettings(n=5, steps=4)
SHAPES = [
    {},
    {"patch": 1, "widths": (8, 16, 8), "blocks": 2, "groups": 4, "attention": (4,), "dense": 0},
    {"style": "classic", "patch": 1, "widths": (8, 16), "groups": 4, "attention": (8,), "dense": 8},
]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("size", "channels"), [(16, 1), (13, 3)])
def test_the_sampling_shortcuts_give_what_training_sees(shape, size, channels):
    network = jolted(UNet(NetworkSettings(**shape), size, channels, channels))
    x = torch.randn(3, channels, size, size)
    before, trained = x.clone(), network(x, torch.full((3,), 0.7))
    trained.square().mean().backward()
    assert trained.shape == x.shape
    assert all(parameter.grad.any() for parameter in network.parameters())
    with torch.no_grad():
        assert torch.allclose(network(x, torch.tensor([0.7])), trained, atol=1e-4)
        assert torch.allclose(network(x[1:2], torch.tensor([0.7])), trained[1:2], atol=1e-4)
    assert torch.equal(x, before)


def test_bf16_stays_close_to_float32(cpu):
    model, x, level = tiny_model(), torch.randn(2, 1, 8, 8), Level.from_log_snr(3)
    jolted(model.network)
    with torch.no_grad():
        half = model.denoiser(Hardware(cpu.device, torch.bfloat16))(x, level)
        assert half.dtype == torch.float32
        assert torch.allclose(half, model.denoiser(cpu)(x, level), atol=0.01)


@pytest.mark.parametrize(
    "settings",
    [
        {"shift": 1.0},
        {"schedule": "subvp", "target": "eps"},
        {"forward_process": {"name": "block_absorbing", "levels": 4, "block_size": 100}},
    ],
)
def test_a_checkpoint_gives_the_same_samples(settings, tmp_path):
    model = tiny_model(channels=3, **settings)
    jolted(model.network)
    save_model(model, tmp_path / "model")
    ours, loaded = generate(model, FEW), generate(load_model(tmp_path / "model"), FEW)
    assert ours.images.shape == (5, 8, 8, 3) and ours.images.dtype == np.uint8
    assert np.array_equal(ours.images, loaded.images)
    assert np.array_equal(ours.trajectory[-1], ours.images[:4])


@pytest.mark.parametrize("process", [None, "absorbing"])
@pytest.mark.parametrize("shape", [{"widths": [16]}, {**TINY_NETWORK, "groups": 4}])
def test_a_network_replaced_by_another_unet_loads(process, shape, tmp_path):
    model = tiny_model(forward_process={"name": process})
    model.network = jolted(tiny_model(forward_process={"name": process}, network=shape).network)
    save_model(model, tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    assert np.array_equal(generate(loaded, FEW).images, generate(model, FEW).images)


def test_a_model_that_could_not_be_loaded_is_not_saved(tmp_path):
    class Doubled(UNet):
        def forward(self, x, log_snr):
            return 2 * super().forward(x, log_snr)

    shape, tokens = NetworkSettings(**TINY_NETWORK), {"forward_process": {"name": "absorbing"}}
    for settings, part, replacement in [
        ({}, "network", torch.nn.Conv2d(1, 1, 3)),
        ({}, "network", torch.nn.Sequential(UNet(shape, 8, 1, 1))),
        ({}, "network", Doubled(shape, 8, 1, 1)),
        ({}, "network", UNet(shape, 16, 1, 1)),
        ({}, "schedule", make_schedule("ve", 30)),
        (tokens, "process", tiny_model(forward_process={"name": "sedd"}).process),
    ]:
        model = tiny_model(**settings)
        setattr(model, part, replacement)
        with pytest.raises(StudyError, match=f"cannot save .*model.{part} is not"):
            save_model(model, tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_a_checkpoint_holds_a_users_table(tmp_path):
    register_schedule("fleeting")(lambda T: [0.3] * T)
    save_model(tiny_model(schedule="fleeting"), tmp_path / "model")
    del SCHEDULES._entries["fleeting"]
    assert load_model(tmp_path / "model").schedule.betas.tolist() == [0.3] * 30


@pytest.mark.parametrize("name", ["gaussian", "bounded", "tokens"])
def test_files_of_format_1_still_open(name, cpu, monkeypatch):
    """The files were written by the release that brought in the format. Never regenerate them.

    That release drew each step's noise afresh.
    """
    afresh = property(lambda noise: SimpleNamespace(rise=lambda _, __, *like: noise.normal(*like)))
    monkeypatch.setattr(SampleNoise, "path", afresh)
    model = load_model(ROOT / f"tests/stored/{name}-1.safetensors")
    stored = Samples.load(ROOT / f"tests/stored/{name}-1.npz")
    again = generate(model, FEW, hardware=cpu).images
    assert np.abs(again.astype(int) - stored.images).max() <= 1


@pytest.mark.parametrize("name", ["gaussian", "bounded"])
def test_a_checkpoint_of_the_release_denoises_as_it_did_under_new_constants(name, cpu, monkeypatch):
    monkeypatch.setattr(image_models, "BEND", Bend(0.9, 0.5))
    denoise = load_model(ROOT / f"tests/stored/{name}-1.safetensors").denoiser(cpu)
    stored = np.load(ROOT / "tests/stored/denoised-1.npz")
    for log_snr, wanted in zip(stored["log_snr"], stored[name], strict=True):
        got = denoise(torch.tensor(stored["x"]), Level.from_log_snr(log_snr))
        assert np.allclose(got, wanted, atol=1e-4)


def test_a_checkpoint_records_its_bend(tmp_path):
    model = tiny_model()
    model.bend = Bend(0.9, 0.5)
    save_model(model, tmp_path / "model")
    assert load_model(tmp_path / "model").denoiser().bend == (0.9, 0.5)


def test_a_judge_and_a_dataset_of_format_1_still_open():
    dataset = Dataset.load(ROOT / "tests/stored/dataset-1.npz")
    judge = Judge.load(ROOT / "tests/stored/judge-1.safetensors")
    wanted = np.load(ROOT / "tests/stored/judge-1.npz")["features"]
    assert np.allclose(judge.features(dataset.held_out_images[:4]), wanted, atol=1e-4)
    assert dataset.held_out_labels[:3].tolist() == [7, 2, 1] and len(dataset.train_images) == 150


def test_a_score_model_of_format_1_still_opens():
    model = ScoreSDEModel.from_pretrained(ROOT / "tests/stored/score-model-1")
    stored = np.load(ROOT / "tests/stored/score-model-1/example.npz")
    score = model.score(torch.tensor(stored["x"]), torch.tensor(stored["t"]))
    assert np.allclose(score.detach(), stored["score"], atol=1e-4)


def test_bad_checkpoints_are_named(tmp_path):
    path = tmp_path / "model.safetensors"
    save_model(tiny_model(), path)
    whole = path.read_bytes()
    for content, message in [
        (whole[:-100], "truncated"),
        (b"", "truncated"),
        (whole[:-1] + bytes([whole[-1] ^ 1]), "damaged"),
        (safetensors.torch.save({"w": torch.ones(1)}), "not a diffusion-study checkpoint"),
    ]:
        path.write_bytes(content)
        with pytest.raises(StudyError, match=f"model.safetensors is {message}"):
            load_model(path)
    torch.save({"w": 1}, path)
    with pytest.raises(StudyError, match="not a checkpoint"):
        load_model(path)
    TensorFormat("checkpoint", 2).save(path, {})
    with pytest.raises(StudyError, match="format 2"):
        load_model(path)


def test_a_sample_does_not_depend_on_how_many_are_drawn(cpu):
    model, idle = tiny_model(), tiny_model()
    jolted(model.network)
    few, many = (generate(model, SampleSettings(n=n, steps=3), 1, cpu).images for n in (3, 70))
    assert np.abs(few.astype(int) - many[:3]).max() <= 1
    assert (
        np.abs(few - generate(idle, SampleSettings(n=3, steps=3), 1, cpu).images * 1.0).mean() > 5
    )


def test_batches_on_several_cores_give_the_same_samples(cpu):
    model, settings = tiny_model(size=64), SampleSettings(n=70, steps=2)
    jolted(model.network)
    serial = generate(model, settings, hardware=cpu)
    torch.set_num_threads(2)
    try:
        assert np.array_equal(generate(model, settings, hardware=cpu).images, serial.images)
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(1)


@pytest.mark.parametrize(("T", "levels"), [(2, 2), (21, 21), (4000, 32)])
def test_the_fast_solver_suits_any_t(T, levels, cpu):
    model, calls = tiny_model(T=T), []
    model.network.register_forward_hook(lambda *_: calls.append(1))
    generate(model, SampleSettings(n=2, sampler="fast"), hardware=cpu)
    assert len(calls) == levels + 1  # One image first, to size the batches.
