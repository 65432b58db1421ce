"""Pilot runs: small trainings that are scored without the held-out images."""

import json
import math
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

from diffusion.core.files import write_json
from diffusion.core.hardware import choose_hardware
from diffusion.gaussian.spectrum import are_photographs
from diffusion.metrics.distances import Moments
from diffusion.metrics.judge_training import spare_rows
from diffusion.sampling import generate
from diffusion.settings import Arm
from diffusion.study import layout
from diffusion.study.cluster import Cluster
from diffusion.study.digests import digest, file_digest, tree_digest
from diffusion.study.fits import as_pilot
from diffusion.study.jobs import FitJob
from diffusion.study.launch import forcing_command
from diffusion.study.provenance import made_by
from diffusion.study.steps import gpu_bytes, study_dataset, study_scorer, training_data, untrained
from diffusion.study.store import PROGRESS, Store
from diffusion.study.workers import Task, run_side_by_side
from diffusion.training import Trainer

_SEED = -1
"""A study's seeds are never negative, so the comparison's seeds are always fresh."""
_FEWEST_SAMPLES, _MOST_SAMPLES, _EXAMPLES_PER_SAMPLE = 128, 2048, 40


class Pilot(NamedTuple):
    """It takes a `share` of the arm's training steps. A scout is scored on half the samples."""

    schedule: Any
    share: float = 1.0
    is_scout: bool = False


@dataclass(frozen=True)
class PilotRunner:
    """Pilots train on the images that the judges learnt from, and are scored on the spare ones."""

    job: FitJob
    name: str
    cluster: Cluster | None = field(default_factory=Cluster.of)

    def has_photographs(self) -> bool:
        return are_photographs(training_data()[0])

    def run(self, label: str, pilots: Sequence[Pilot]) -> list[dict[str, Any]]:
        compute = self.job.compute
        store = Store(layout.store(compute), forcing_command())
        here = choose_hardware(compute.device, compute.precision).description()
        hardware = self.cluster.hardware() if self.cluster else here
        shared = self.job.behaviour[self.name], hardware, compute.threads
        inputs = file_digest(layout.DATASET), tree_digest(layout.JUDGES)
        arms, tasks = list(map(self._arm, pilots)), []
        layout.SCRATCH.mkdir(exist_ok=True)  # A cluster's workers cannot see the system's /tmp.
        with tempfile.TemporaryDirectory(dir=layout.SCRATCH) as scratch:
            folders = [Path(scratch, str(place)) for place in range(len(arms))]
            for arm, folder in zip(arms, folders, strict=True):
                key = digest("pilot", arm.model_dump(mode="json"), shared, inputs)
                if not store.provide(key, folder, None):
                    work = partial(store.provide, key, folder, partial(self._make, arm))
                    tasks.append(Task(work, arm.train.steps))
            label = f"{self.name}: {label}"
            if self.cluster:
                self.cluster.run(label, tasks)
            else:
                run_side_by_side(label, tasks, compute, partial(gpu_bytes, arms[0]))
            return [json.loads((folder / layout.SCORES).read_bytes()) for folder in folders]

    def _arm(self, pilot: Pilot) -> Arm:
        arm = self.job.arms[self.name]
        whole = arm.train.for_images(len(study_dataset().train_images))
        count = whole.steps * whole.batch_size // _EXAMPLES_PER_SAMPLE
        count = min(max(count, _FEWEST_SAMPLES), _MOST_SAMPLES)
        train = whole.model_copy(update={"steps": math.ceil(pilot.share * whole.steps)})
        arm = as_pilot(arm, pilot.schedule, count // 2 if pilot.is_scout else count)
        return arm.model_copy(update={"train": train})

    def _make(self, arm: Arm, folder: Path) -> dict[str, str]:
        hardware = choose_hardware(self.job.compute.device, self.job.compute.precision)
        data = [part[spare_rows(study_dataset())[1]] for part in training_data()]
        model = untrained(arm, _SEED)
        objective = model.objective(arm.train)
        Trainer(model.network, objective, data, arm.train, _SEED, hardware).fit(folder / PROGRESS)
        samples = generate(model, arm.sample, _SEED, hardware).images
        scorers = (study_scorer(each.label, hardware.device) for each in self.job.features.judges)
        distances = [
            Moments.of(scorer.judge.features(samples)).distance(Moments.of(scorer.real("spare")))
            for scorer in scorers
            if (scorer.outcome or {}).get("votes")
        ]
        facts = {"schedule": arm.schedule, "steps": arm.train.steps, "samples": len(samples)}
        write_json(folder / layout.SCORES, facts | {"distance": geometric_mean(distances)})
        return made_by(hardware)
