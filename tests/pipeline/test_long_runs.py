"""Interruptions, failures, and more than one process."""

import os
import re
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
import torch
from safetensors.torch import load_file

from diffusion.study.locks import set_aside_damaged_lock
from tests.pipeline.study import EAGER, TWO_CORES

CHECKPOINT = "data/runs/candidate/0/train/checkpoint.safetensors"
SAMPLES = "data/runs/candidate/0/sample/samples.npz"
LOOPBACK = socket.if_indextoname(1)
TRAIN = ["python", "-c", EAGER, "candidate"]


def first_step(output):
    return int(re.search(r"step (\d+)", output)[1])


def started(study, words, **variables):
    return subprocess.Popen(
        words,
        cwd=study.folder,
        env=study.cold.environment | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )


def interrupt(study, how):
    with started(study, TRAIN) as run:
        started_at = first_step(run.stdout.readline())
        for _ in range(3):
            run.stdout.readline()
        run.send_signal(how)
        assert "Traceback" not in run.communicate()[0] and run.returncode
    return started_at


def test_training_resumes_to_the_same_weights(study, tmp_path):
    study.set(train={"steps": 150}, seeds=[0])
    study.stage("configure")
    calm = study.copy(tmp_path / "calm")
    calm.stage("run", "candidate")

    assert interrupt(study, signal.SIGKILL) == 0
    assert interrupt(study, signal.SIGINT) >= 3
    assert first_step(study.run(*TRAIN)) >= 6
    assert (study / CHECKPOINT).read_bytes() == (calm / CHECKPOINT).read_bytes()


@pytest.mark.skipif(psutil.cpu_count(logical=False) < 2, reason="one core starts no workers")
@pytest.mark.parametrize("fault", ["ctrl-c", "killed for memory"])
def test_runs_side_by_side_end_without_a_traceback(study, fault):
    study.set(train={"steps": 100_000})
    study.stage("configure")
    entries = len(list(study.folder.glob(".scratch/store/*/")))
    with started(study, ["python", "-m", "stages.run", "candidate"], **TWO_CORES) as run:
        while len(list(study.folder.glob(".scratch/store/*/"))) < entries + 2:
            assert run.poll() is None
            time.sleep(0.05)
        workers = psutil.Process(run.pid).children()
        if fault == "ctrl-c":
            os.killpg(run.pid, signal.SIGINT)
        else:
            max(workers, key=lambda worker: worker.memory_info().rss).kill()
        output = run.communicate(timeout=60)[0]
    assert "Traceback" not in output and run.returncode
    assert ("out of memory" in output) == (fault != "ctrl-c")


def test_ctrl_c_during_imports_prints_nothing(finished):
    with started(finished, ["python", "-X", "importtime", "-m", "stages.run", "none"]) as run:
        while "torch" not in run.stdout.readline():
            assert run.poll() is None
        run.send_signal(signal.SIGINT)
        assert "Traceback" not in run.communicate()[0] and run.returncode == -signal.SIGINT


def test_a_stage_outside_the_venv_says_so_in_one_line(finished):
    output = finished.run(sys.executable, "-S", "-m", "stages.fetch", fails=True)
    assert output.count("\n") == 1 and "source .venv/bin/activate" in output


def test_a_lock_cut_anywhere_loses_no_run(study):
    whole, trained = (study / "dvc.lock").read_bytes(), study.stored()
    assert not set_aside_damaged_lock(study.folder)
    for length in range(3, len(whole), len(whole) // 12):
        (study / "dvc.lock").write_bytes(whole[:length])
        set_aside_damaged_lock(study.folder)
    (study / "dvc.lock").write_bytes(whole[: whole.index(b"md5:", 2500) + 2])
    assert set_aside_damaged_lock(study.folder)
    study.run("dvc", "repro", "run@baseline")
    assert study.stored() == trained and whole.startswith((study / "dvc.lock").read_bytes())


def test_two_ranks_equal_one(study):
    study.set(sample={"n": 1500, "steps": 3}, seeds=[0])
    study.stage("configure")
    study.stage("run", "candidate")
    weights, images = load_file(study / CHECKPOINT), dict(np.load(study / SAMPLES))
    study.set(compute={"processes": 2})
    study.run("dvc", "repro", "run@candidate", GLOO_SOCKET_IFNAME=LOOPBACK)
    assert len(study.stored()) == 5
    for name, tensor in load_file(study / CHECKPOINT).items():
        assert torch.allclose(tensor, weights[name], atol=1e-4), name
    shared = np.load(study / SAMPLES)
    for name in ("images", "trajectory"):
        assert np.abs(shared[name].astype(int) - images[name]).max() <= 1
