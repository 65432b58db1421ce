"""A damaged checkpoint is named, and damaged progress is done again."""

import json
import struct

import pytest
import safetensors.torch
import torch

from diffusion.core.errors import StudyError
from diffusion.core.tensor_files import TensorFormat, copy_into
from diffusion.models import load_model, save_model
from diffusion.settings import TrainSettings
from diffusion.training import Objective, Trainer
from tests.helpers import ROOT, tiny_model

FORMAT = TensorFormat("checkpoint", 1)


def flipped(content, bit):
    damaged = bytearray(content)
    damaged[bit // 8] ^= 1 << bit % 8
    return damaged


@pytest.mark.parametrize("by_the_release", [False, True])
def test_every_bit_of_a_header_is_guarded(by_the_release, tmp_path):
    path, tensors = tmp_path / "small", {"a0": torch.randn(2, 3), "a1": torch.randn(2, 3)}
    FORMAT.save(path, tensors, {"size": 8})
    if by_the_release:
        with safetensors.safe_open(path, "pt") as file:
            header = json.loads(file.metadata()["diffusion-study"])
        del header["header_crc32"]
        path.write_bytes(safetensors.torch.save(tensors, {"diffusion-study": json.dumps(header)}))
    whole = path.read_bytes()
    assert FORMAT.load(path)[1] == {"size": 8}
    for bit in range(8 * (8 + struct.unpack("<Q", whole[:8])[0])):
        with path.open("r+b") as file:  # Truncating would wait for the disk each time.
            file.write(flipped(whole, bit))
        with pytest.raises(StudyError) as refusal:
            saved, _ = FORMAT.load(path)
            assert by_the_release  # Its checksum leaves out the names.
            copy_into(tensors, saved, path)
        assert str(path) in str(refusal.value) and str(refusal.value).isprintable()


@pytest.mark.parametrize(
    ("old", "new"), [(b"[2,3]", b"[3,2]"), (b"F32", b"I32"), (b'"a"', b'"b"')], ids=str
)
def test_the_checksum_covers_shapes_types_and_names(old, new, tmp_path):
    FORMAT.save(path := tmp_path / "small", {"a": torch.randn(2, 3)})
    path.write_bytes(path.read_bytes().replace(old, new))
    with pytest.raises(StudyError, match="small is damaged"):
        FORMAT.load(path)


@pytest.mark.parametrize("name", [b'"betas"', b'"conv_in.weight"', b"crc32", b"version"])
def test_a_flipped_name_in_a_checkpoint_of_the_release_is_named(name, tmp_path):
    whole = (ROOT / "tests/stored/bounded-1.safetensors").read_bytes()
    (tmp_path / "old").write_bytes(flipped(whole, 8 * (whole.index(name) + 4)))
    with pytest.raises(StudyError, match="old is damaged"):
        load_model(tmp_path / "old")


@pytest.fixture
def make_trainer(cpu):
    def make(steps=6):
        torch.manual_seed(0)
        objective = Objective(lambda x: (x,), lambda network, x: network(x).square().mean())
        settings = TrainSettings(steps=steps, batch_size=4, optimizer="adamw")
        return Trainer(torch.nn.Linear(3, 2), objective, [torch.randn(8, 3)], settings, 0, cpu)

    return make


def test_training_starts_again_from_damaged_progress(make_trainer, tmp_path, capsys):
    path, first = tmp_path / "progress", make_trainer()
    losses, whole = first.fit(path), path.read_bytes()
    names = [b"diffusion-study", b"training state", b"losses", b"details"]
    places = [0, len(whole) - 1, *(whole.index(name) for name in names)]
    for content in [b"", whole[:20], whole[:-1], *(flipped(whole, 8 * at) for at in places)]:
        path.write_bytes(content)
        again = make_trainer()
        assert torch.equal(again.fit(path), losses) and path.read_bytes() == whole
        assert torch.equal(again.network.weight, first.network.weight)
        assert f"{path} is " in capsys.readouterr().err


def test_a_whole_file_of_other_work_is_not_overwritten(make_trainer, tmp_path):
    make_trainer(steps=3).fit(tmp_path / "progress")
    with pytest.raises(StudyError, match=r"progress is .* made for other settings"):
        make_trainer().fit(tmp_path / "progress")
    save_model(tiny_model(), tmp_path / "model")
    with pytest.raises(StudyError, match="model is not a diffusion-study training state"):
        make_trainer().fit(tmp_path / "model")
