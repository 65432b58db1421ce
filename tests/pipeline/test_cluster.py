"""A real Dask scheduler and two workers, on loopback."""

import json
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from types import SimpleNamespace

import psutil
import pytest

from diffusion.core.errors import StudyError
from diffusion.settings import ComputeSettings
from diffusion.study import cluster, errands, scheduler
from diffusion.study.cluster import Cluster
from diffusion.study.digests import tree_digest
from diffusion.study.jobs import ArmJob, ReportJob, assign_hardware
from diffusion.study.params import Study
from diffusion.study.store import read_seal
from diffusion.study.workers import Task
from tests.pipeline.test_long_runs import started

pytestmark = pytest.mark.xdist_group("cluster")

# Without a host, Dask listens everywhere, and looks for the machine's public address.
LOOPBACK = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
CPU = ComputeSettings(device="cpu", precision="float32")


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


@pytest.fixture(scope="module")
def dask(finished, tmp_path_factory):
    """The first test kills a worker, and the last the scheduler."""
    folder = tmp_path_factory.mktemp("dask")
    file = folder / "scheduler.json"
    with ExitStack() as stack:

        def start(role, *options):
            words = [sys.executable, "-m", f"distributed.cli.dask_{role}", *LOOPBACK, *options]
            variables = finished.environment | {"DASK_TEMPORARY_DIRECTORY": str(folder)}
            process = subprocess.Popen(words, cwd=folder, env=variables, stderr=subprocess.DEVNULL)
            stack.enter_context(process)
            stack.callback(process.kill)
            return psutil.Process(process.pid)

        head = start("scheduler", "--port=0", f"--scheduler-file={file}")
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        workers = [start("worker", address, "--nthreads=1", "--no-nanny") for _ in range(2)]
        yield SimpleNamespace(address=address, scheduler=head, workers=workers)


@pytest.fixture
def inside(study, monkeypatch):
    monkeypatch.chdir(study.folder)
    return study


@pytest.fixture
def closed_port():
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        yield f"tcp://127.0.0.1:{ours.getsockname()[1]}"


def test_a_cluster_gives_the_local_results_though_a_worker_is_killed(study, finished, dask):
    for folder in study.folder.glob("data/runs/*/1/*/"):
        shutil.rmtree(study / ".scratch/store" / read_seal(folder)["key"])
        shutil.rmtree(folder)
    (study / "metrics/summary.json").unlink()
    study.set(compute={"cluster": dask.address})
    entries, victim = set(study.folder.glob(".scratch/store/*/")), dask.workers[0]

    with started(study, ["dvc", "repro"]) as run:

        def is_at_work():
            assert run.poll() is None, run.stdout.read()
            return set(study.folder.glob(".scratch/store/*/")) - entries and victim.children()

        wait_for(is_at_work)
        # Each arm lacks one run, so both workers are busy only if the arms go side by side.
        assert dask.workers[1].children()
        victim.kill()
        output = run.communicate(timeout=300)[0]
    assert run.returncode == 0 and "Traceback" not in output, output
    # Equal settings are what spares a finished study any work when the address changes.
    for path in ("data/settings", "data/runs", "metrics"):
        assert tree_digest(study / path) == tree_digest(finished / path), path


def test_an_unreachable_scheduler_is_one_line(study, closed_port):
    study.set(compute={"cluster": closed_port}, T=31)
    output = study.stage("configure", fails=True)
    assert output.count("\n") == 1 and f"no Dask scheduler answers at {closed_port}" in output


def test_a_port_that_is_not_a_schedulers_is_refused(monkeypatch):
    monkeypatch.setattr(scheduler, "_SECONDS_TO_CONNECT", 0.05)
    silent = socket.create_server(("127.0.0.1", 0))
    with silent, pytest.raises(StudyError, match="no Dask scheduler answers"):
        Cluster(f"127.0.0.1:{silent.getsockname()[1]}", CPU).hardware()


@pytest.mark.parametrize("address", ["", "127.0.0.1", "127.0.0.1:port", "http://127.0.0.1:1"])
def test_a_malformed_address_is_refused(address):
    with pytest.raises(StudyError, match="is not an address like"):
        Cluster(address, CPU).hardware()


def test_a_cluster_does_not_go_with_ranks():
    study = Study(seeds=[0], arms={"a": {}}, compute={"cluster": "127.0.0.1:1", "processes": 2})
    with pytest.raises(StudyError, match=r"set compute\.processes to 1"):
        Cluster.of(study)


def test_a_worker_with_other_software_says_so_in_one_line(inside, dask, monkeypatch, capsys):
    monkeypatch.setattr(errands, "_software", partial(dict, torch="1.0"))
    with pytest.raises(StudyError, match=r"^on the worker .*: it has torch 2.*the study 1\.0; .*$"):
        Cluster(dask.address, CPU).hardware()
    assert "Traceback" not in capsys.readouterr().err


def test_a_worker_that_lacks_the_folder_says_so(inside, dask, monkeypatch):
    monkeypatch.setattr(scheduler, "write_bytes", lambda *_: None)
    with pytest.raises(StudyError, match="is not there; use a shared filesystem"):
        Cluster(dask.address, CPU).hardware()


def test_a_worker_of_another_kind_does_no_run():
    gpu, ran = cluster._describe(CPU) | {"device": "a card"}, []
    with pytest.raises(StudyError, match=r"it has cpu in float32 .* another has a card in float32"):
        cluster._work(CPU, gpu, [(0, Task(partial(ran.append, 0)))], {})
    assert not ran


def test_the_jobs_take_the_hardware_of_the_workers(inside):
    fit, card = (inside / "data/settings/fit.json").read_bytes(), {"device": "a card"}
    assign_hardware(card)
    jobs = ReportJob.read(), ArmJob.read("baseline"), ArmJob.read("candidate")
    assert [job.hardware for job in jobs] == [card] * 3
    assert (inside / "data/settings/fit.json").read_bytes() == fit


def test_a_lost_scheduler_is_one_line_and_ends_the_runs(inside, dask, capfd):
    def busy():
        return [child for each in dask.workers if each.is_running() for child in each.children()]

    with ThreadPoolExecutor() as pool:
        endless = [Task(signal.pause)]
        remote = Cluster(dask.address, CPU)
        vars(remote)["_maker"] = cluster._describe(CPU)  # Spares starting a process to ask.
        sent = pool.submit(remote.run, "runs", endless)
        wait_for(busy)
        dask.scheduler.kill()
        with pytest.raises(StudyError, match="lost the scheduler"):
            sent.result(120)
    wait_for(lambda: not busy())
    assert "Traceback" not in capfd.readouterr().err
