"""The study's judges."""

import json
import tempfile
from functools import partial
from pathlib import Path

from diffusion.core.files import write_json
from diffusion.core.hardware import choose_hardware
from diffusion.metrics.judge_training import train_judge
from diffusion.sources import Dataset
from diffusion.study import layout
from diffusion.study.digests import digest, file_digest
from diffusion.study.jobs import JudgesJob
from diffusion.study.launch import forcing_command
from diffusion.study.provenance import made_by
from diffusion.study.publishing import publish
from diffusion.study.store import PROGRESS, SEAL, Store
from diffusion.study.workers import Task, run_side_by_side


def make_judges(job: JudgesJob) -> None:
    store = Store(layout.store(job.compute), forcing_command())
    hardware = choose_hardware(job.compute.device, job.compute.precision).description()
    inputs = job.behaviour, job.features.steps, job.compute.threads, file_digest(layout.DATASET)
    with tempfile.TemporaryDirectory() as scratch:
        tasks = []
        for name in job.features.judges:
            provide = partial(store.provide, digest(name, *inputs, hardware), Path(scratch, name))
            if not provide(None):
                tasks.append(Task(partial(provide, partial(_make_judge, job, name))))
        run_side_by_side("judges", tasks, job.compute)
        files = sorted(file for file in Path(scratch).glob("*/*") if file.name != SEAL)
        publish(
            ((Path(file.name), file.read_bytes()) for file in files),
            Path("files.json"),
            layout.JUDGES,
        )


def read_outcomes(names: tuple[str, ...]) -> dict[str, dict[str, object]]:
    return {name: json.loads((layout.JUDGES / f"{name}.json").read_bytes()) for name in names}


def _make_judge(job: JudgesJob, name: str, folder: Path) -> dict[str, str]:
    dataset = Dataset.load(layout.DATASET)
    hardware = choose_hardware(job.compute.device, job.compute.precision)
    judge = train_judge(name, dataset, job.features.steps, hardware, folder / PROGRESS)
    judge.save(folder / layout.judge_file(name).name)
    guesses = judge.classify(judge.features(dataset.held_out_images)).numpy()
    accuracy = float((guesses == dataset.held_out_labels).mean())
    write_json(
        folder / f"{name}.json", {"accuracy": accuracy if len(dataset.classes) > 1 else None}
    )
    return made_by(hardware)
