"""The study's judges."""

import json
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from diffusion.core.errors import StudyError
from diffusion.core.hardware import choose_hardware
from diffusion.metrics import prepare_judge
from diffusion.settings import FeatureSettings, JudgeSettings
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
    inputs = job.features.steps, job.compute.threads, file_digest(layout.DATASET), hardware
    with tempfile.TemporaryDirectory() as scratch:
        tasks = []
        for judge in job.features.judges:
            key = digest(judge.model_dump(), job.behaviour[judge.label], inputs)
            provide = partial(store.provide, key, Path(scratch, judge.label))
            if not provide(None):
                tasks.append(Task(partial(provide, partial(_make_judge, job, judge))))
        run_side_by_side("judges", tasks, job.compute)
        files = sorted(file for file in Path(scratch).glob("*/*") if file.name != SEAL)
        publish(
            ((Path(file.name), file.read_bytes()) for file in files),
            Path("files.json"),
            layout.JUDGES,
        )


def read_outcomes(features: FeatureSettings) -> dict[str, dict[str, Any]]:
    files = {
        judge.label: layout.JUDGES / f"{judge.label}.outcome.json" for judge in features.judges
    }
    return {label: json.loads(file.read_bytes()) for label, file in files.items()}


def require_a_vote(outcomes: dict[str, dict[str, Any]]) -> None:
    faults = [f"{label} {got['reason']}" for label, got in outcomes.items() if not got["votes"]]
    if len(faults) == len(outcomes):
        raise StudyError(
            "no judge passed its examination, so a verdict would mean nothing: "
            f"{'. '.join(faults)}. Add others to features.judges, or give more images"
        )
    for fault in faults:
        print(f"The judge {fault}, and has no vote.")


def _make_judge(job: JudgesJob, judge: JudgeSettings, folder: Path) -> dict[str, str]:
    if (model := layout.judge_folder(judge)) and not Path(judge.options["model"]).is_dir():
        changes = {"name": judge.name, "label": judge.label, "model": str(model)}
        judge = JudgeSettings.model_validate(judge.options | changes)
    hardware = choose_hardware(job.compute.device, job.compute.precision)
    dataset = Dataset.load(layout.DATASET)
    prepare_judge(judge, dataset, job.features.steps, hardware, folder, folder / PROGRESS)
    return made_by(hardware)
