"""All the runs of one arm. Only the steps that the store lacks are done."""

import os
import shutil
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import torch

from diffusion.core.hardware import Hardware, choose_hardware
from diffusion.models.image_models import hardware_for_tokens
from diffusion.study import layout
from diffusion.study.cluster import Cluster
from diffusion.study.digests import digest, file_digest, tree_digest
from diffusion.study.fits import as_run, read_fits
from diffusion.study.jobs import ArmJob, ReportJob
from diffusion.study.launch import all_stages_are_wanted, forcing_command, under_torchrun
from diffusion.study.layout import Run
from diffusion.study.provenance import made_by
from diffusion.study.steps import STEPS, gpu_bytes
from diffusion.study.store import Make, Store, read_seal
from diffusion.study.workers import Task, dedicate_worker, run_side_by_side
from diffusion.training import ranks

_SHARED_BY_RANKS = ("train", "sample")


def read_job(name: str) -> ArmJob:
    job = ArmJob.read(name)
    return job.model_copy(update={"arm": as_run(job.arm, read_fits().get(name))})


def run_arm(job: ArmJob) -> None:
    store = Store(layout.store(job.compute), forcing_command())
    runner = Runner(job, store, file_digest(layout.DATASET), tree_digest(layout.JUDGES))
    if under_torchrun() and not _share_between_ranks(runner):
        return
    if not under_torchrun() and (cluster := Cluster.of()):
        _run_on(cluster, runner)
    else:
        run_side_by_side(job.name, runner.tasks(), job.compute, partial(gpu_bytes, job.arm))
    wanted = {run.folder(step) for run in runner.runs() for step in runner.steps(run)}
    for folder in set((layout.RUNS / job.name).glob("*/*/")) - wanted:
        if read_seal(folder):
            shutil.rmtree(folder)
    store.prune(job.compute.store_gb * 1e9)


@dataclass(frozen=True)
class Runner:
    """`dataset` and `judges` are digests. `remote` describes the hardware of a cluster."""

    job: ArmJob
    store: Store
    dataset: str
    judges: str
    remote: dict[str, str] | None = None

    def runs(self) -> list[Run]:
        return [Run(self.job.name, seed) for seed in self.job.seeds]

    def hardware(self) -> Hardware:
        hardware = choose_hardware(self.job.compute.device, self.job.compute.precision)
        return hardware_for_tokens(hardware) if self.job.arm.levels else hardware

    def steps(self, run: Run) -> list[str]:
        return [step for step in STEPS if step != "illustrate" or run.seed == self.job.seeds[0]]

    def tasks(self) -> list[Task]:
        """Trainings go first, so that the shorter tasks fill the gaps that they leave."""
        arm, trainings, others = self.job.arm, [], []
        for run in self.runs():
            lacking = next((step for step in self.steps(run) if not self.provide(run, step)), None)
            if lacking == "train":
                cost = 5 * arm.train.steps * arm.train.batch_size
                trainings.append(Task(partial(self.complete, run, ["train"]), cost, str(run)))
            if lacking:
                cost = arm.sample.n * (arm.sample.solver(arm.T)[1] or arm.T)
                others.append(Task(partial(self.complete, run, self.steps(run)), cost, str(run)))
        return trainings + others

    def complete(self, run: Run, steps: list[str]) -> None:
        for step in steps:
            self.provide(run, step, partial(self.make, run, step))

    def make(self, run: Run, step: str, folder: Path) -> dict[str, str]:
        STEPS[step](self.job, run, self.hardware(), folder)
        return made_by(self.hardware())

    def provide(self, run: Run, step: str, make: Make | None = None) -> bool:
        # After `dvc pull`, the arms' own folders hold runs that this machine's store never saw.
        elsewhere = layout.RUNS.glob(f"*/{run.seed}/{step}")
        return self.store.provide(self._key(run, step), run.folder(step), make, elsewhere)

    def _key(self, run: Run, step: str) -> str:
        """The store's key. It omits the arm's name, so arms share the steps they have in common."""
        job, arm = self.job, self.job.arm.model_dump(mode="json")
        inputs: list[object]
        if step == "train":
            inputs = [job.arm.model.model_dump(mode="json"), arm["train"], self.dataset]
        else:
            inputs = [
                read_seal(run.folder("train"))["files"],
                arm["sample"],
                job.behaviour["sample"],
            ]
        if step in ("score", "illustrate"):
            inputs += [read_seal(run.folder("sample"))["files"], self.dataset, self.judges]
        if step == "score":
            inputs.append(arm["score"])
        hardware = self.remote or self.hardware().description()
        arithmetic = hardware, job.compute.threads, job.compute.processes
        return digest(step, run.seed, inputs, job.behaviour.get(step), arithmetic)


def _run_on(cluster: Cluster, runner: Runner) -> None:
    """DVC runs one arm at a time, so the first arm with work to do sends every arm's work."""
    job = runner.job
    if not replace(runner, remote=job.hardware).tasks():
        return
    names = list(ReportJob.read().study.arms) if all_stages_are_wanted() else [job.name]
    runners = [replace(runner, job=read_job(name), remote=cluster.hardware()) for name in names]
    label = "all arms" if len(names) > 1 else job.name
    cluster.run(label, [task for each in runners for task in each.tasks()])


def _share_between_ranks(runner: Runner) -> bool:
    """Train and sample each run in turn on all the ranks, and return whether this is the first.

    Only the first rank sees the store. It tells the others which step to join, or -1 to leave.
    """
    device = runner.hardware().device
    gpu = int(os.environ["LOCAL_RANK"]) if device.type == "cuda" else None
    dedicate_worker(runner.job.compute.threads, gpu)
    work = [(run, step) for run in runner.runs() for step in _SHARED_BY_RANKS]

    def agree(number: int = 0) -> int:
        shared = torch.tensor(number)
        ranks.copy_from_first_rank([shared])
        return int(shared)

    def lead(number: int, folder: Path) -> dict[str, str]:
        return runner.make(*work[agree(number)], folder)

    with ranks.joined_ranks(device):
        if ranks.rank():
            while (number := agree()) >= 0:
                runner.make(*work[number], Path())
            return False
        for number, (run, step) in enumerate(work):
            runner.provide(run, step, partial(lead, number))
        agree(-1)
    return True
