"""Scoring samples that any program drew: a folder for each arm, and in it a set for each seed."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from diffusion.core.bars import progress_bar
from diffusion.core.errors import StudyError
from diffusion.core.hardware import Hardware
from diffusion.metrics import calibrate_copying, copied_share, prepare_judge, score_samples
from diffusion.settings import FeatureSettings
from diffusion.sources import Dataset, Images, read_images
from diffusion.sources.folders import PICTURE_ENDINGS
from diffusion.sources.ranges import Range
from diffusion.study.illustrations import sample_illustrations
from diffusion.study.judging import require_a_vote
from diffusion.study.provenance import made_by
from diffusion.study.record import OutsideSamples, Record, rounded

FEWEST_TO_SCORE = 65  # A covariance of 64 features is singular with fewer.
_SET_ENDINGS = (".npz", ".npy", ".csv", ".parquet")


def sets_of(folders: Sequence[Path]) -> dict[str, list[Path]]:
    """Each arm under a plain name, which is safe in a page or a table, with its sets of images."""
    places = [folder.resolve() for folder in folders]
    if len(places) < 2 or len(set(places)) < len(places):
        raise StudyError("give two or more different folders, one for each arm")
    # Parent folders join the names until all differ.
    for depth in range(1, max(len(place.parts) for place in places) + 1):
        titles = ("_".join((*place.parts[-depth:-1], _stem(place))) for place in places)
        names = [re.sub(r"[^A-Za-z0-9.]+", "_", title).strip("_.")[-60:] for title in titles]
        if len(set(names)) == len(names) and not {"", "floor"} & set(names):
            break
    else:
        names = [f"arm_{number}" for number in range(1, len(places) + 1)]
    return dict(zip(names, map(_sets, folders), strict=True))


def _stem(place: Path) -> str:
    return place.stem if place.is_file() else place.name


def _sets(arm: Path) -> list[Path]:
    if not arm.exists():
        raise StudyError(f"{arm} does not exist")
    entries = sorted(arm.glob("[!.]*")) if arm.is_dir() else []
    sets = [e for e in entries if e.suffix.lower() in _SET_ENDINGS or e.is_dir()]
    sets = [entry for entry in sets if entry.name != "__MACOSX"]
    loose = [entry for entry in entries if entry.suffix.lower() in PICTURE_ENDINGS]
    if len(loose) < FEWEST_TO_SCORE:
        return sets or [arm]
    if folders := [entry for entry in sets if entry.is_dir()]:
        raise StudyError(
            f"{arm} holds both images and the folder {folders[0].name}; give each seed a folder"
        )
    return [arm]


def score_sets(
    sets: dict[str, list[Path]],
    dataset: Dataset,
    features: FeatureSettings,
    settings: OutsideSamples,
    hardware: Hardware,
    value_range: Range | None = None,
) -> tuple[Record, dict[str, dict[str, Images]]]:
    """Return the record, and each arm's illustrations."""
    if settings.paired and len(set(map(len, sets.values()))) > 1:
        raise StudyError("--paired needs as many sets in every arm")
    _, height, width, channels = dataset.train_images.shape

    def read(path: Path) -> Images:
        found = read_images(
            path, (height, width), channels, FEWEST_TO_SCORE, splits={}, value_range=value_range
        )
        return found.images

    # The distance is biased by N, so every set is cut to the least. Sets are read again to be
    # scored, so that only one is in memory at a time.
    sizes = {len(read(path)) for paths in sets.values() for path in paths}
    scorers = [prepare_judge(judge, dataset, features.steps, hardware) for judge in features.judges]
    outcomes = {scorer.label: scorer.outcome or {} for scorer in scorers}
    require_a_vote(outcomes)
    chance, galleries = calibrate_copying(dataset), {}
    runs: dict[str, list[dict[str, object]]] = {arm: [] for arm in sets}
    with progress_bar("scoring", sum(map(len, sets.values()))) as bar:
        for arm, paths in sets.items():
            for number, path in enumerate(paths):
                # At random, since files are often sorted by class.
                images = np.random.default_rng(0).permutation(read(path))[: min(sizes)]
                judged = {scorer.label: score_samples(scorer, images) for scorer in scorers}
                run = {"seed": number, "made_by": [made_by(hardware)], "judges": judged}
                runs[arm].append(run | {"copied": copied_share(images, dataset, chance)})
                if arm not in galleries:
                    galleries[arm] = sample_illustrations(images, dataset)
                bar.update()
    reading = dataset.reading
    if len(sizes) > 1:
        reading = (*reading, f"Larger sets of samples were cut at random to {min(sizes):,}.")
    record = Record(outside=settings, reading=reading, judges=rounded(outcomes), runs=rounded(runs))
    return record, galleries
