"""The steps of a run. Each writes its files into a folder of the store."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import torch

from diffusion.core.files import write_bytes, write_json
from diffusion.core.hardware import Hardware, choose_hardware
from diffusion.metrics import Scorer, calibrate_copying, copied_share, load_judge
from diffusion.metrics.model_scores import score_model
from diffusion.metrics.sample_scores import score_samples
from diffusion.metrics.sampler_sweep import sweep_samplers
from diffusion.models import ImageModel, build_model, load_model, save_model
from diffusion.sampling import generate
from diffusion.settings import Arm
from diffusion.sources import Dataset, Images, Samples
from diffusion.study import layout
from diffusion.study.illustrations import (
    SHOWN,
    class_illustrations,
    model_illustrations,
    sample_illustrations,
)
from diffusion.study.jobs import ArmJob
from diffusion.study.layout import Run
from diffusion.study.store import PROGRESS
from diffusion.training import Trainer, ranks

GPU_BYTES_FOR_INFERENCE = 5 << 30


@cache
def study_dataset() -> Dataset:
    """Read once in a process, which does many runs."""
    return Dataset.load(layout.DATASET)


@cache
def study_scorer(label: str, device: torch.device) -> Scorer:
    return load_judge(layout.JUDGES, label, study_dataset(), device)


@cache
def _chance_of_copying(levels: int | None, mirrored: bool) -> float:
    return calibrate_copying(study_dataset(), levels, mirrored)


def untrained(arm: Arm, seed: int) -> ImageModel:
    dataset = study_dataset()
    _, height, width, channels = dataset.train_images.shape
    return build_model(arm.model, (height, width), channels, seed, classes=dataset.classes.tolist())


def training_data() -> list[torch.Tensor]:
    """A model reads the labels only if its condition is `labels`."""
    dataset = study_dataset()
    return [torch.from_numpy(dataset.train_images), torch.from_numpy(dataset.train_labels)]


def gpu_bytes(arm: Arm) -> int:
    """A generous estimate of the GPU memory that one of the arm's runs takes."""
    model = untrained(arm, 0)
    activations = model.footprint(choose_hardware("cpu", "float32")).total * arm.train.batch_size
    weights = sum(each.numel() for each in model.network.parameters())
    return GPU_BYTES_FOR_INFERENCE + 16 * activations + 48 * weights + training_data()[0].numel()


def train(job: ArmJob, run: Run, hardware: Hardware, folder: Path) -> None:
    data = training_data()
    model, settings = untrained(job.arm, run.seed), job.arm.train.for_images(len(data[0]))
    trainer = Trainer(model.network, model.objective(settings), data, settings, run.seed, hardware)
    losses = trainer.fit(folder / PROGRESS, str(run))
    if ranks.rank() == 0:
        save_model(model, folder / layout.CHECKPOINT)
        rows = (f"{step},{loss:.6g}\n" for step, loss in enumerate(losses.tolist(), start=1))
        write_bytes(folder / layout.LOG, ("step,loss\n" + "".join(rows)).encode())


def sample(job: ArmJob, run: Run, hardware: Hardware, folder: Path) -> None:
    with ranks.file_of_first_rank(run.checkpoint) as checkpoint:
        model = load_model(checkpoint)
    samples = generate(model, job.arm.sample, run.seed, hardware)
    if ranks.rank() == 0:
        samples.save(folder / layout.SAMPLES)


def _copied(images: Images, arm: Arm) -> float:
    """A model that was trained on mirror images can copy those too."""
    kinds = arm.levels, arm.train.flip
    return copied_share(images, study_dataset(), _chance_of_copying(*kinds), *kinds)


def score(job: ArmJob, run: Run, hardware: Hardware, folder: Path) -> None:
    arm, dataset = job.arm, study_dataset()
    model, samples = load_model(run.checkpoint), Samples.load(run.samples)
    images, asked = samples.images, samples.labels if arm.condition == "labels" else None
    scorers = [study_scorer(judge.label, hardware.device) for judge in job.features.judges]
    figures, denoising = score_model(
        model, dataset.held_out_images, hardware, arm.score.likelihood_images
    )
    budgets = () if arm.levels else arm.score.sampler_budgets
    scores = {
        "judges": {each.label: score_samples(each, images, arm.levels, asked) for each in scorers},
        "copied": _copied(images, arm),
        "model": figures,
        "denoising": denoising,
        "samplers": list(sweep_samplers(model, arm.sample, budgets, scorers, run.seed, hardware)),
    }
    write_json(folder / layout.SCORES, scores)


def illustrate(job: ArmJob, run: Run, hardware: Hardware, folder: Path) -> None:
    model, samples = load_model(run.checkpoint), Samples.load(run.samples)
    pictures = sample_illustrations(samples.images, study_dataset(), job.arm.levels)
    settings = job.arm.sample
    if settings.sampler == "fast" and not job.arm.levels:
        # The fast solver stands in for the full loop in the scores alone.
        full = {"n": min(SHOWN, settings.n), "sampler": "ancestral", "steps": None}
        settings = settings.model_copy(update=full)
        samples = generate(model, settings, run.seed, hardware)
    pictures |= {"samples": samples.images[:SHOWN], "trajectory": samples.trajectory}
    pictures |= class_illustrations(model, settings, run.seed, hardware)
    pictures |= model_illustrations(model, study_dataset(), hardware)
    np.savez(folder / layout.GALLERY, allow_pickle=False, **pictures)


STEPS: dict[str, Callable[[ArmJob, Run, Hardware, Path], None]] = {
    step.__name__: step for step in (train, sample, score, illustrate)
}
