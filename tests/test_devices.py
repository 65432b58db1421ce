"""The choice of a GPU, with stand-ins for the cards; and CUDA itself, where there is one."""

import subprocess
import sys

import pytest
import torch

from diffusion.core.errors import StudyError
from diffusion.core.hardware import Hardware, choose_hardware, usable_gpus
from diffusion.gaussian import device_of
from diffusion.metrics import bits_per_dim
from diffusion.sampling import make_grid, sample
from diffusion.schedules import Level
from diffusion.settings import TrainSettings
from diffusion.study.checks import check_study
from diffusion.study.params import Study
from diffusion.training import Trainer
from tests.helpers import ROOT, jolted, tiny_model

needs_cuda = pytest.mark.skipif(not usable_gpus(), reason="needs a CUDA card")


@pytest.fixture
def cards(monkeypatch):
    def install(*capabilities):
        stand_ins = {
            "is_available": lambda: True,
            "device_count": lambda: len(capabilities),
            "current_device": lambda: 0,
            "get_arch_list": lambda: ["sm_75", "sm_80", "sm_90a", "sm_120", "compute_120"],
            "get_device_capability": lambda gpu: capabilities[getattr(gpu, "index", gpu) or 0],
        }
        for name, stand_in in stand_ins.items():
            monkeypatch.setattr(torch.cuda, name, stand_in)
        monkeypatch.setattr(torch.mps, "is_available", lambda: False)

    return install


def test_only_cards_that_torch_has_kernels_for_are_chosen(cards):
    cards((6, 1), (7, 0), (7, 5), (8, 9), (11, 0), (13, 0))
    assert usable_gpus() == [2, 3, 5]
    assert choose_hardware() == Hardware(torch.device("cuda:2"), torch.float32)
    assert choose_hardware("cuda:3") == Hardware(torch.device("cuda:3"), torch.bfloat16)
    cards((6, 1))
    assert choose_hardware().device.type == "cpu"


@pytest.mark.parametrize(
    ("device", "cause"),
    [("cuda:0", "no kernels"), ("cuda:2", "has no cuda:2"), ("gpu", "none of"), ("mps", "no mps")],
)
def test_a_device_that_cannot_be_used_is_refused(cards, device, cause):
    cards((6, 1), (8, 0))
    with pytest.raises(StudyError, match=cause):
        choose_hardware(device)


def test_more_processes_than_gpus_are_refused(cards):
    cards((8, 0))
    data = {"path": str(ROOT / "data/mnist")}
    study = Study(seeds=[0], arms={"only": {}}, data=data, compute={"processes": 2})
    with pytest.raises(StudyError, match=r"compute\.processes: .* this machine has 1"):
        check_study(study)


def test_a_denoiser_copies_nothing_to_its_device(monkeypatch):
    model = tiny_model(condition="clusters")
    denoiser = model.denoiser(Hardware(torch.device("meta"), torch.bfloat16))
    moved, to = [], torch.Tensor.to
    monkeypatch.setattr(torch.Tensor, "to", lambda x, *a, **k: moved.append(x) or to(x, *a, **k))
    x0 = denoiser(torch.empty(2, 1, 8, 8, device="meta"), Level.from_log_snr(0))
    assert x0.is_meta and device_of(denoiser).type == "meta"
    assert moved and all(x.is_meta for x in moved)


def test_a_wide_network_gets_smaller_batches(cpu):
    narrow, wide = (tiny_model(32, network={"patch": 1, "widths": [w]}) for w in (8, 512))
    assert (narrow.batch_size(cpu), wide.batch_size(cpu)) == (192, 2**25 // (512 * 32 * 32))


@needs_cuda
def test_sampling_and_likelihood_run_where_the_denoiser_is():
    model = tiny_model()
    denoiser = model.denoiser()
    assert sample(denoiser, (2, 1, 8, 8), make_grid(model.schedule, 3)).is_cuda
    assert bits_per_dim(denoiser, torch.zeros(2, 8, 8, 1, dtype=torch.uint8))[0] >= 0


@needs_cuda
@pytest.mark.parametrize("style", ["lean", "classic"])
def test_a_graph_trains_as_plain_steps_do(style):
    images = torch.randint(256, (300, 8, 8, 3), dtype=torch.uint8)
    settings = TrainSettings(steps=12, batch_size=16, warmup_steps=4, ema=0.9)

    def losses(replayable):
        model = tiny_model(8, 3, network={"style": style, "widths": [8, 8]}, condition="clusters")
        torch.manual_seed(0)
        objective = model.objective(settings)._replace(replayable=replayable)
        hardware = choose_hardware("cuda", "float32")
        return Trainer(jolted(model.network), objective, [images], settings, 0, hardware).fit()

    torch.testing.assert_close(losses(True), losses(False), rtol=5e-3, atol=0)


RESUMED = """
from pathlib import Path
import torch
from diffusion.core.hardware import dedicate_process
from diffusion.settings import TrainSettings
from diffusion.training import Trainer
from tests.helpers import tiny_model

dedicate_process()
images = torch.randint(256, (300, 28, 28, 3), dtype=torch.uint8)
settings = TrainSettings(steps=40)
network = {"style": "classic", "widths": [16, 32], "attention": [14]}

def trainer():
    model = tiny_model(28, 3, network=network, condition="clusters")
    return Trainer(model.network, model.objective(settings), [images], settings)

whole, stopped = trainer().fit(), trainer()
for _ in range(15):
    stopped.step()
stopped.save(file := Path(%r))
assert torch.equal(trainer().fit(file), whole)
"""


@needs_cuda
def test_a_resumed_run_on_cuda_is_identical(tmp_path):
    program = RESUMED % str(tmp_path / "progress")
    done = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
