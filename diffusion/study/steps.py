"""The steps of a run. Each writes its files into a folder of the store."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import torch

from diffusion.core.files import write_bytes, write_json
from diffusion.core.hardware import Hardware
from diffusion.metrics import Scorer, calibrate_copying, copied_share, load_judge
from diffusion.metrics.model_scores import score_model
from diffusion.metrics.sample_scores import score_samples
from diffusion.metrics.sampler_sweep import sweep_samplers
from diffusion.models import ImageModel, build_model, load_model, save_model
from diffusion.sampling import generate
from diffusion.sources import Dataset, Samples
from diffusion.study import layout
from diffusion.study.illustrations import SHOWN, model_illustrations, sample_illustrations
from diffusion.study.jobs import ArmJob
from diffusion.study.layout import Run
from diffusion.study.store import PROGRESS
from diffusion.training import Trainer, ranks


@cache
def study_dataset() -> Dataset:
    """Read once in a process, which does many runs."""
    return Dataset.load(layout.DATASET)


@cache
def study_scorer(label: str, device: torch.device) -> Scorer:
    return load_judge(layout.JUDGES, label, study_dataset(), device)


@cache
def _chance_of_copying(levels: int | None) -> float:
    return calibrate_copying(study_dataset(), levels)


def _untrained(job: ArmJob, run: Run) -> ImageModel:
    _, size, _, channels = study_dataset().train_images.shape
    return build_model(job.arm.model, size, channels, run.seed)


def train(job: ArmJob, run: Run, hardware: Hardware, folder: Path) -> None:
    data = [torch.from_numpy(study_dataset().train_images)]
    model, settings = _untrained(job, run), job.arm.train.for_images(len(data[0]))
    trainer = Trainer(model.network, model.objective(settings), data, settings, run.seed, hardware)
    losses = trainer.fit(folder / PROGRESS, str(run))
    if ranks.rank() == 0:
        save_model(model, folder / layout.CHECKPOINT)
        rows = (f"{step},{loss:.6g}\n" for step, loss in enumerate(losses.tolist(), start=1))
        write_bytes(folder / layout.LOG, ("step,loss\n" + "".join(rows)).encode())


def sample(job: ArmJob, run: Run, hardware: Hardware, folder: Path) -> None:
    # Other machines need not see the checkpoint.
    model = load_model(run.checkpoint) if ranks.rank() == 0 else _untrained(job, run)
    ranks.copy_from_first_rank(model.network.state_dict().values())
    samples = generate(model, job.arm.sample, run.seed, hardware)
    if ranks.rank() == 0:
        samples.save(folder / layout.SAMPLES)


def score(job: ArmJob, run: Run, hardware: Hardware, folder: Path) -> None:
    arm, dataset = job.arm, study_dataset()
    model, images = load_model(run.checkpoint), Samples.load(run.samples).images
    scorers = [study_scorer(judge.label, hardware.device) for judge in job.features.judges]
    figures, denoising = score_model(
        model, dataset.held_out_images, hardware, arm.score.likelihood_images
    )
    budgets = () if arm.levels else arm.score.sampler_budgets
    scores = {
        "judges": {scorer.label: score_samples(scorer, images, arm.levels) for scorer in scorers},
        "copied": copied_share(images, dataset, _chance_of_copying(arm.levels), arm.levels),
        "model": figures,
        "denoising": denoising,
        "samplers": list(sweep_samplers(model, arm.sample, budgets, scorers, run.seed, hardware)),
    }
    write_json(folder / layout.SCORES, scores)


def illustrate(job: ArmJob, run: Run, hardware: Hardware, folder: Path) -> None:
    model, samples = load_model(run.checkpoint), Samples.load(run.samples)
    pictures = sample_illustrations(samples.images, study_dataset(), job.arm.levels)
    if job.arm.sample.sampler == "fast" and not job.arm.levels:
        # The fast solver stands in for the full loop in the scores alone.
        full = {"n": min(SHOWN, job.arm.sample.n), "sampler": "ancestral", "steps": None}
        samples = generate(model, job.arm.sample.model_copy(update=full), run.seed, hardware)
    pictures |= {"samples": samples.images[:SHOWN], "trajectory": samples.trajectory}
    pictures |= model_illustrations(model, study_dataset(), hardware)
    np.savez(folder / layout.GALLERY, allow_pickle=False, **pictures)


STEPS: dict[str, Callable[[ArmJob, Run, Hardware, Path], None]] = {
    step.__name__: step for step in (train, sample, score, illustrate)
}
