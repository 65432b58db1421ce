"""What each command does, over the library."""

import json
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np

from diffusion.core.errors import StudyError
from diffusion.core.files import is_occupied, require_new_folder, write_json
from diffusion.core.hardware import Hardware, choose_hardware, dedicate_process
from diffusion.metrics import copied_share, load_judge, stored_judges
from diffusion.metrics.sample_scores import score_samples
from diffusion.models import ImageModel, load_model
from diffusion.sampling import edit, generate, inpaint
from diffusion.schedules import Schedule, make_schedule, timestep_for_snr
from diffusion.schedules.export import CONFIG_FILE, as_program, scheduler_config, training_lines
from diffusion.settings import (
    DataSettings,
    ForwardProcessSettings,
    ModelSettings,
    SampleSettings,
    validated,
)
from diffusion.sources import Dataset, Images, read_images
from diffusion.sources.folders import PICTURE_ENDINGS
from diffusion.sources.mosaic import sheet
from diffusion.sources.pictures import write_png
from diffusion.sources.pixels import quantised
from diffusion.sources.ranges import Range
from diffusion.sources.reading import read_originals
from diffusion.study import layout
from diffusion.study.outside import FEWEST_TO_SCORE
from diffusion.study.params import parse_yaml
from diffusion.study.plugins import load_plugins

_Named = tuple[list[str], list[Images]]


def prepare(arguments: Namespace) -> None:
    dedicate_process()
    if folder := getattr(arguments, "plugins", None):
        if not folder.is_dir():
            raise StudyError(f"--plugins: {folder} is not a folder")
        load_plugins(folder)


def run(arguments: Namespace) -> None:
    prepare(arguments)
    commands = {"snr": print_step, "scheduler": write_scheduler, "score": print_scores}
    commands.get(arguments.command, write_images)(arguments)


def _schedule(arguments: Namespace) -> Schedule:
    chosen = {"schedule": parse_yaml(arguments.schedule, "the schedule")}
    asked = validated(ModelSettings, chosen | _picked(arguments, "T", "shift"))
    return make_schedule(asked.schedule, asked.T, asked.shift)


def print_step(arguments: Namespace) -> None:
    print(timestep_for_snr(_schedule(arguments).alpha_bar, arguments.snr))


def write_scheduler(arguments: Namespace) -> None:
    require_new_folder(arguments.out)
    schedule = _schedule(arguments)
    config = scheduler_config(schedule, arguments.prediction_type)
    write_json(arguments.out / CONFIG_FILE, config)
    print(f"Wrote {arguments.out / CONFIG_FILE}, for diffusers.{config['_class_name']}.")
    program = as_program(training_lines(schedule), str(arguments.out))
    print("Training draws its noise levels thus:", *program, sep="\n    ")


def print_scores(arguments: Namespace) -> None:
    if not (labels := stored_judges(arguments.study / layout.JUDGES)):
        raise StudyError(
            f"{arguments.study.resolve()} has no judges; run `dvc repro features` there"
        )
    if (levels := arguments.levels) is not None:
        validated(ForwardProcessSettings, {"levels": levels})
    dataset = Dataset.load(arguments.study / layout.DATASET)
    height, width, channels = dataset.train_images.shape[1:]
    size, ends = (height, width), value_range(arguments)
    read = read_images(
        arguments.images, size, channels, FEWEST_TO_SCORE, splits={}, value_range=ends
    )
    _tell(read.notes)
    # Files are often sorted by class, and some measures take only the first so many.
    images = quantised(np.random.default_rng(0).permutation(read.images), levels)
    copied = round(copied_share(images, dataset, levels=levels), 5)
    scores: dict[str, object] = {}
    for label in labels:
        scorer = load_judge(arguments.study / layout.JUDGES, label, dataset)
        found = score_samples(scorer, images, levels)
        numbers = {key: round(x, 5) for key, x in found.items() if not isinstance(x, list)}
        scores[label] = numbers | {"votes": (scorer.outcome or {}).get("votes"), "copied": copied}
    print(json.dumps(scores | {"copied": copied}, indent=2))


def write_images(arguments: Namespace) -> None:
    """`sample`, `edit` and `inpaint`."""
    out: Path = arguments.out
    if is_occupied(out):
        raise StudyError(f"{out} already exists, and is never overwritten; choose another --out")
    if out.suffix.lower() in set(PICTURE_ENDINGS) - {".png"}:
        raise StudyError(f"--out: only PNGs are written, and not {out.suffix}")
    hardware = choose_hardware(arguments.device.lower())
    model = load_model(arguments.checkpoint)
    draw = _sampled if arguments.command == "sample" else _edited
    names, images = draw(arguments, model, hardware)
    if out.suffix.lower() == ".png":
        write_png(out, sheet(images))
    else:
        for name, image in zip(names, images, strict=True):
            write_png(out / f"{name}.png", image)
    print(f"Wrote {len(images):,} image(s) to {out}")


def _sampled(arguments: Namespace, model: ImageModel, hardware: Hardware) -> _Named:
    asked = _picked(arguments, "n", "sampler", "steps", "guidance")
    asked["grid"] = arguments.grid and parse_yaml(arguments.grid, "--grid")
    settings = validated(SampleSettings, asked | {"clamp": not arguments.no_clamp})
    images = generate(model, settings, arguments.seed, hardware, arguments.label).images
    return [f"{index:06}" for index in range(len(images))], list(images)


def _edited(arguments: Namespace, model: ImageModel, hardware: Hardware) -> _Named:
    settings = validated(SampleSettings, _picked(arguments, "sampler", "steps", "guidance"))
    sampler, steps = settings.solver(model.settings.T)
    options: dict[str, Any] = {"sampler": sampler, "steps": steps, "hardware": hardware}
    options |= _picked(arguments, "snr", "seed", "label", "guidance")
    originals = read_originals(arguments.images, value_range(arguments))
    _tell(originals.notes)
    if arguments.command == "edit":
        images = edit(model, originals, **options)
    else:
        images = inpaint(model, originals, arguments.mask, resample=arguments.resample, **options)
    return _file_names(originals.names), list(images)


def _picked(arguments: Namespace, *keys: str) -> dict[str, object]:
    return {key: getattr(arguments, key) for key in keys}


def value_range(arguments: Namespace) -> Range | None:
    return validated(DataSettings, _picked(arguments, "range")).range


def _tell(notes: list[str]) -> None:
    for note in notes:
        print(note, file=sys.stderr)


def _file_names(stems: list[str]) -> list[str]:
    """A different name for each image, also where the filesystem ignores case."""
    names = [stem.replace("/", "-").replace("\\", "-") for stem in stems]
    if len({name.casefold() for name in names}) < len(names):
        return [f"{index:06}-{name}" for index, name in enumerate(names)]
    return names
