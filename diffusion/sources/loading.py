"""From the `data` settings to a dataset with a held-out part."""

from pathlib import Path

import numpy as np

from diffusion.core.errors import StudyError
from diffusion.settings import DataSettings
from diffusion.sources import arrays, downloads
from diffusion.sources.archives import Dataset, Labels
from diffusion.sources.collection import Collection, Texts
from diffusion.sources.held_out import choose_rows
from diffusion.sources.names import listed
from diffusion.sources.reading import read_images, read_pieces

MIN_IMAGES = 500
MAX_CLASSES = 5000


def check_source(settings: DataSettings) -> None:
    """Refuse a path that is missing, or that would be ignored."""
    path = Path(settings.path).expanduser()
    if settings.name in ("mnist", "folder"):
        if not path.exists():
            raise StudyError(f"data.path: {settings.path} does not exist")
    elif path.parts[-2:] != ("data", "mnist"):
        raise StudyError(
            f"data.path: {settings.name} is downloaded, not read from {settings.path}; "
            "to read that path, set data.name to folder"
        )


def load_dataset(
    settings: DataSettings, download_folder: Path, needs_labels: bool = False
) -> Dataset:
    check_source(settings)
    found = _read(settings, download_folder)
    train, held_out, choice = choose_rows(found, settings.held_out, settings.name != "folder")
    images, count = found.images, len(train)
    given = None if found.labels is None else found.labels[train + held_out]
    classes, labels, labelling = _classes(given, count, count + len(held_out))
    if needs_labels and len(classes) < 2:
        raise StudyError(
            f"condition: labels needs two or more classes. {labelling} "
            "Label the images, or set condition to clusters or none"
        )
    _, height, width, channels = images.shape
    summary = (
        f"{count:,} training and {len(held_out):,} held-out images, of {height}×{width} "
        f"pixels{_order(height, width)}, in {'grey' if channels == 1 else 'colour'}."
    )
    reading = (summary, labelling, *found.notes, *choice)
    return Dataset(
        images[train], labels[:count], images[held_out], labels[count:], classes, reading
    )


def _order(height: int, width: int) -> str:
    return "" if height == width else " (height × width)"


def _read(settings: DataSettings, download_folder: Path) -> Collection:
    path, shape = Path(settings.path).expanduser(), (settings.size, settings.channels)
    if settings.name == "cifar10":
        pieces = arrays.cifar10_pieces(downloads.download_cifar10(download_folder))
        return read_pieces("cifar10", pieces, *shape, settings.splits, settings.range, [])
    if settings.name == "mnist":
        downloads.verify_mnist(path)
    elif settings.name == "fashion-mnist":
        path = downloads.download_fashion_mnist(download_folder / settings.name)
    return read_images(path, *shape, MIN_IMAGES, splits=settings.splits, value_range=settings.range)


def _classes(given: Texts | None, trained: int, count: int) -> tuple[Texts, Labels, str]:
    """The classes, an index into them for each image, and a sentence on them."""
    if given is None:
        reason = "There are no labels."
    elif missing := int((given == "").sum()):
        reason = f"The labels are not used, since {missing:,} of the images have none."
    elif len(names := np.unique(given).tolist()) > min(MAX_CLASSES, count // 2):
        raise StudyError(
            f"there are {len(names):,} classes for {count:,} images; the limit is "
            f"{MAX_CLASSES:,}, with two images a class on average. Merge them or drop the labels"
        )
    elif np.isin(given[trained:], np.unique(given[:trained])).mean() < 0.5:
        reason = "The labels are not used, since most held-out images are of unseen classes."
    else:
        if all(name.removeprefix("-").isdecimal() for name in names):
            names.sort(key=int)
        indices = {name: index for index, name in enumerate(names)}
        labels = np.array([indices[name] for name in given.tolist()], np.int64)
        counted = f"{len(names):,} classes" if len(names) > 1 else "One class"
        return np.array(names), labels, f"{counted}: {listed(names, 10)}."
    return np.array(["0"]), np.zeros(count, np.int64), reason
