"""Every feature, through each interface, on small and large inputs that nothing was tuned to.

It needs the main study's outputs.
"""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import torch

from benchmarks.timing import RESULTS, command_time, describe, timed
from diffusion.core.files import write_json
from diffusion.core.hardware import choose_hardware, dedicate_process
from diffusion.metrics import calibrate_copying, compare_arms, copied_share, load_judge
from diffusion.metrics.model_scores import score_model
from diffusion.metrics.sample_scores import score_samples
from diffusion.models import build_model, load_model, save_model
from diffusion.models.classes import cluster_labels
from diffusion.models.pixel_tokens import PixelTokenizer
from diffusion.sampling import SAMPLERS, edit, generate, inpaint
from diffusion.schedules import make_keep_schedule, timestep_for_snr
from diffusion.settings import DataSettings, ModelSettings, SampleSettings, TrainSettings
from diffusion.sources import Dataset, Samples, load_dataset
from diffusion.sources.pictures import as_picture
from diffusion.study import layout
from diffusion.tokens import (
    ForwardProcess,
    build_forward_process,
    nll_bound,
    sample_tokens,
    token_loss,
)
from diffusion.training import Trainer
from diffusion.training.likeness import similar_together

RUN = layout.Run("candidate", 0)
PROCESSES = ("absorbing", "uniform", "sedd", "block_absorbing")
VARIANTS: dict[str, dict[str, object]] = {
    "flow": {"schedule": "flow", "target": "flow"},
    "band": {"schedule": {"name": "normal", "mean": 1}},
    "labels": {"condition": "labels"},
    "clusters": {"condition": "clusters"},
    "diffusers": {"target": "v", "network": {"style": "diffusers", "widths": [8, 16]}},
}

Cases = Iterator[tuple[str, Callable[[], object]]]


def training_and_sampling() -> Cases:
    settings = TrainSettings(steps=50)
    shapes = {"grey 28×28": (28, 1), "colour 32×32": (32, 3), "colour 64×64": (64, 3)}
    models = {name: build_model(ModelSettings(), *shape) for name, shape in shapes.items()}
    for name in PROCESSES:
        tokens = ModelSettings.model_validate({"forward_process": {"name": name}})
        models[f"{name} tokens 28×28"] = build_model(tokens, 28, 1)
    models["colour 24×40"] = build_model(ModelSettings(), (24, 40), 3)
    for name, changes in VARIANTS.items():
        variant = ModelSettings.model_validate(changes)
        models[f"{name} 28×28"] = build_model(variant, 28, 1, classes=list("0123456789"))
    for name, model in models.items():
        images = torch.randint(256, (1024, *model.image_shape), dtype=torch.uint8)
        data = [images, torch.arange(len(images)) % 10]
        trainer = Trainer(model.network, model.objective(settings), data, settings)
        yield f"Train 50 steps, {name}", trainer.fit
        yield f"Draw 1,024 in 20 steps, {name}", partial(generate, model, SampleSettings(steps=20))
    guided = SampleSettings(steps=20, guidance=2)
    yield "Draw 1,024 in 20 steps, guided", partial(generate, models["labels 28×28"], guided)
    for T in (300, 4000):
        model = build_model(ModelSettings(T=T), 28, 1)
        yield f"Draw 64 in all of T = {T:,}", partial(generate, model, SampleSettings(n=64))


def trained_model(dataset: Dataset) -> Cases:
    model, real = load_model(RUN.checkpoint), dataset.held_out_images
    for sampler in SAMPLERS:
        settings = SampleSettings(sampler=sampler, steps=20)
        yield f"Draw 1,024 in 20 steps, {sampler}", partial(generate, model, settings)
    yield "Draw 50,000 in 20 steps", partial(generate, model, SampleSettings(n=50_000, steps=20))
    judge, chance = load_judge(layout.JUDGES, "conv", dataset), calibrate_copying(dataset)
    for count in (1024, 10_000, 50_000):
        images = dataset.train_images[:count]
        yield f"Score {count:,} samples", partial(score_samples, judge, images)
        yield f"Look for copies among {count:,}", partial(copied_share, images, dataset, chance)
    for count in (5000, 60_000):
        pixels = torch.from_numpy(dataset.train_images[:count])
        yield f"Cluster {count:,} images", partial(cluster_labels, pixels)
        yield f"Stratify {count:,} images", partial(similar_together, pixels)
    for arms, seeds in ((2, 6), (100, 100)):
        distances = {str(arm): np.random.lognormal(size=(seeds, 2)) for arm in range(arms)}
        yield f"Compare {arms} arms of {seeds} seeds", partial(compare_arms, distances)
    yield "Likelihood of 64 images", partial(score_model, model, real, choose_hardware(), 64)
    yield "Edit 256 images from SNR 1", partial(edit, model, real[:256], 1)
    yield "Inpaint 256 images", partial(inpaint, model, real[:256], np.tri(28, dtype=bool))
    yield "timestep_for_snr on 100,000", partial(timestep_for_snr, np.linspace(1, 0, 100_000), 1)


def large_vocabulary() -> Cases:
    """With fixed logits, so that only the library's own work is timed."""
    ids, logits = torch.randint(50_000, (4, 128)), torch.randn(4, 128, 50_001, requires_grad=True)

    def network(ids: torch.Tensor, t: torch.Tensor) -> torch.Tensor:
        return logits

    def step(process: ForwardProcess) -> None:
        token_loss(network, process, ids).sum().backward()

    for name in PROCESSES[:3]:
        keep = make_keep_schedule("log_linear")
        process = build_forward_process({"name": name}, PixelTokenizer(50_000), keep)
        nll_bound(network, process, ids)

        yield f"Loss and gradient, 512 tokens of 50,000, {name}", partial(step, process)
        draw = partial(sample_tokens, network, process, (4, 128), 32)
        yield f"Draw 512 tokens of 50,000 in 32 steps, {name}", draw


def files_and_commands(dataset: Dataset, scratch: Path) -> Cases:
    for count in (5000, 50_000):
        (folder := scratch / str(count)).mkdir()
        for index, image in enumerate(dataset.train_images[:count]):
            as_picture(image).save(folder / f"{index}.png")
        settings = DataSettings(name="folder", path=str(folder))
        yield f"Load {count:,} PNG files", partial(load_dataset, settings, scratch)
        rows = dataset.train_images[:count].reshape(count, -1)
        np.save(scratch / f"{count}.npy", dataset.train_images[:count])
        np.savetxt(scratch / f"{count}.csv", rows, "%d", ",")
        for kind in ("npy", "csv"):
            settings = DataSettings(name="folder", path=str(scratch / f"{count}.{kind}"))
            yield f"Load {count:,} images from {kind}", partial(load_dataset, settings, scratch)
    for arm, seed in product(("baseline", "candidate"), range(3)):
        (scratch / arm).mkdir(exist_ok=True)
        np.save(scratch / arm / f"{seed}.npy", Samples.load(layout.Run(arm, seed).samples).images)
    arms = scratch / "baseline", scratch / "candidate"
    exportable = build_model(ModelSettings.model_validate(VARIANTS["diffusers"]), 28, 1)
    save_model(exportable, scratch / "unet.safetensors")
    commands: dict[str, list[object]] = {
        "--help": [],
        "init": [scratch / "study"],
        "snr": [1],
        "sample": [RUN.checkpoint, "-o", scratch / "a.png"],
        "edit": [RUN.checkpoint, scratch / "5000/0.png", "--snr", 1, "-o", scratch / "b.png"],
        "score": [RUN.samples],
        "scheduler": ["normal", "-o", scratch / "scheduler"],
        "export": [scratch / "unet.safetensors", "-o", scratch / "pipeline"],
        "report": ["-o", scratch / "report"],
        "compare": [*arms, "--real", "data/mnist", "-o", scratch / "verdict"],
    }
    for name, words in commands.items():
        command = "diffusion-study", name, *words
        yield f"`diffusion-study {name}`", partial(command_time, Path(), *command)
    yield "`dvc repro` with nothing to do", partial(command_time, Path(), "dvc", "repro")


def main() -> None:
    dedicate_process()
    dataset, seconds = Dataset.load(layout.DATASET), {}
    with tempfile.TemporaryDirectory() as scratch:
        for cases in (
            training_and_sampling(),
            trained_model(dataset),
            large_vocabulary(),
            files_and_commands(dataset, Path(scratch)),
        ):
            for name, work in cases:
                seconds[name] = round(timed(work)[1], 3)
                print(f"{seconds[name]:8.2f} s  {name}", flush=True)
    write_json(RESULTS / "wide.json", {"machine": describe(choose_hardware()), "seconds": seconds})


if __name__ == "__main__":
    main()
