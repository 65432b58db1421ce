"""From the runs' files to the record."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import torch

from diffusion.core.errors import StudyError
from diffusion.gaussian.spectrum import are_photographs
from diffusion.schedules import STATIC, Schedule, make_keep_schedule
from diffusion.schedules.export import training_lines
from diffusion.settings import Arm
from diffusion.sources import Dataset, Images
from diffusion.study import layout
from diffusion.study.fits import as_run, read_fits
from diffusion.study.jobs import ReportJob
from diffusion.study.judging import read_outcomes
from diffusion.study.layout import Run
from diffusion.study.params import Study, comparable
from diffusion.study.plugins import load_plugins
from diffusion.study.record import Record, rounded
from diffusion.study.store import read_seal

_POINTS = 100


def gather_record(job: ReportJob) -> Record:
    load_plugins(layout.PLUGINS)
    study, fits = job.study, read_fits()
    # From the params and never from a listing, since a removed arm leaves its files behind.
    runs = {arm: [_run(Run(arm, seed)) for seed in study.seeds] for arm in study.arms}
    _refuse_mixed_hardware(study, runs)
    curves = {
        arm: schedule_curves(as_run(study.arm(arm), fits.get(arm)))
        | {"loss": _loss([Run(arm, seed) for seed in study.seeds])}
        for arm in study.arms
    }
    dataset = Dataset.load(layout.DATASET)
    return Record(
        study=study,
        hardware=job.hardware,
        behaviour=job.behaviour,
        reading=dataset.reading,
        photographs=are_photographs(torch.from_numpy(dataset.train_images)),
        judges=rounded(read_outcomes(study.features)),
        fits=rounded(fits),
        curves=rounded(curves),
        runs=rounded(runs),
    )


def gather_galleries(study: Study, folder: Path = Path()) -> dict[str, dict[str, Images]]:
    return {arm: dict(np.load(folder / Run(arm, study.seeds[0]).gallery)) for arm in study.arms}


def _run(run: Run) -> dict[str, Any]:
    makers = [read_seal(run.folder(step))["by"] for step in ("train", "sample", "score")]
    distinct = [maker for place, maker in enumerate(makers) if maker not in makers[:place]]
    return {"seed": run.seed, "made_by": distinct, **json.loads(run.scores.read_bytes())}


def _refuse_mixed_hardware(study: Study, runs: dict[str, list[dict[str, Any]]]) -> None:
    """Hardware gets mixed when a study is stopped on one machine and finished on another."""
    first: dict[object, tuple[str, str]] = {}
    for arm in runs:
        for maker in (maker for run in runs[arm] for maker in run["made_by"]):
            used = f"{maker['device']} in {maker['precision']}"
            other, expected = first.setdefault(comparable(study.arm(arm)), (arm, used))
            if used != expected:
                raise StudyError(
                    f"{other} ran on {expected} and {arm} on {used}, so they cannot be compared; "
                    "run `dvc repro --force` on one machine"
                )


def schedule_curves(arm: Arm) -> dict[str, Any]:
    """A token arm's keep probability stands in the place of ᾱ."""
    schedule = make_keep_schedule(arm.schedule, arm.T, arm.shift)
    if isinstance(schedule, Schedule):
        t = schedule.grid_times(min(arm.T, 3 * _POINTS)).flip(0)
        log_snr = schedule.log_snr(t)
        training = {"effort": effort_curve(schedule), "training_lines": training_lines(schedule)}
    else:
        training = {}
        t = torch.linspace(0, 1, _POINTS + 2, dtype=torch.float64)[1:-1]
        log_snr = schedule.alpha_t(t).logit(1e-12)
    marks = 0.2, 0.5, 0.8
    kept = schedule.alpha_t(torch.tensor(marks, dtype=torch.float64)).tolist()
    static = schedule.alpha_t(torch.arange(1, arm.T + 1, dtype=torch.float64) / arm.T) < STATIC
    return {
        "t": t.tolist(),
        "log_snr": log_snr.tolist(),
        "alpha_bar_at": dict(zip(map(str, marks), kept, strict=True)),
        "static_share": float(static.double().mean()),
        **training,
    }


def effort_curve(schedule: Schedule) -> list[list[float]]:
    """Log-SNRs, each with training's share of examples for a unit of log-SNR there."""
    edges = torch.linspace(-10, 10, 81, dtype=torch.float64)
    return torch.stack([(edges[1:] + edges[:-1]) / 2, schedule.effort(edges)], 1).tolist()


def _loss(runs: list[Run]) -> list[tuple[int, float]]:
    """Averaged over seeds and over stretches of steps, each given by its last step."""
    log = np.mean([np.loadtxt(run.log, delimiter=",", skiprows=1, ndmin=2) for run in runs], axis=0)
    stretches = np.array_split(log, min(_POINTS, len(log)))
    return [(round(stretch[-1, 0]), float(stretch[:, 1].mean())) for stretch in stretches]
