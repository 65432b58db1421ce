"""Interruptions, and more than one process."""

import re
import signal
import socket
import subprocess
import time

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from diffusion.training.trainer import PROGRESS
from tests.pipeline.study import ENVIRONMENT

CHECKPOINT = "data/checkpoints/candidate-0.safetensors"
LOOPBACK = socket.if_indextoname(1)
# The stage itself, but saving at every step and reporting the first step that it takes.
EAGER = """
import runpy
from diffusion.training import trainer
trainer.SAVE_EVERY_SECONDS = 0
step = trainer.Trainer.step
trainer.Trainer.step = lambda self: (print("step", self.steps_done, flush=True), step(self))
runpy.run_module("stages.train", run_name="__main__", alter_sys=True)
"""
TRAIN = ["python", "-c", EAGER, "candidate", "0"]


def first_step(output):
    return int(re.search(r"step (\d+)", output)[1])


def interrupt(study, how):
    with subprocess.Popen(TRAIN, cwd=study.folder, env=ENVIRONMENT, stdout=subprocess.PIPE) as run:
        started_at = first_step(run.stdout.readline().decode())
        for _ in range(3):
            run.stdout.readline()
        time.sleep(0.005)
        run.send_signal(how)
    assert run.returncode and not (study / CHECKPOINT).exists()
    return started_at


def test_training_resumes_to_the_same_weights(study):
    study.set(train={"steps": 150})
    study.stage("configure")
    study.stage("train", "candidate", 0)
    whole = (study / CHECKPOINT).read_bytes()
    for file in [study / CHECKPOINT, *(study / ".scratch").rglob("*.safetensors")]:
        file.unlink()

    assert interrupt(study, signal.SIGKILL) == 0
    assert interrupt(study, signal.SIGINT) >= 3
    assert first_step(study.run(*TRAIN)) >= 6
    assert (study / CHECKPOINT).read_bytes() == whole


@pytest.mark.parametrize("changed", ["settings", "data", "code"])
def test_training_never_resumes_from_another_run(study, changed):
    study.stage("train", "candidate", 0)
    (progress,) = (study / ".scratch").rglob("*.safetensors")
    assert PROGRESS.load(progress)[1] == 8
    if changed == "settings":
        file = study / "data/settings/train/candidate/settings.json"
        file.write_text(file.read_text().replace("cosine", "sigmoid"))
    elif changed == "data":
        arrays = dict(np.load(study / "data/dataset.npz"))
        arrays["train_images"][0, 0, 0] += 1
        np.savez(study / "data/dataset.npz", **arrays)
    else:
        with (study / "diffusion/gaussian/loss.py").open("a") as file:
            file.write("# Edited.\n")
    study.stage("train", "candidate", 0)
    assert len(list((study / ".scratch").rglob("*.safetensors"))) == 2


def test_two_ranks_equal_one(study):
    study.set(sample={"n": 1500, "steps": 3})
    study.stage("configure")
    study.stage("sample", "candidate", 0)
    weights, images = (
        load_file(study / CHECKPOINT),
        dict(np.load(study / "data/samples/candidate-0.npz")),
    )
    (study / CHECKPOINT).unlink()
    study.set(compute={"processes": 2})
    study.run("dvc", "repro", "sample@candidate-0", GLOO_SOCKET_IFNAME=LOOPBACK)
    for name, tensor in load_file(study / CHECKPOINT).items():
        assert torch.allclose(tensor, weights[name], atol=1e-4), name
    shared = np.load(study / "data/samples/candidate-0.npz")
    for name in ("images", "trajectory"):
        assert np.abs(shared[name].astype(int) - images[name]).max() <= 1
