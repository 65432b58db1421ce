"""Small datasets on disk."""

import numpy as np
from PIL import Image

from diffusion.settings import DataSettings
from diffusion.sources import load_dataset

NOISE = np.random.default_rng(0).integers(0, 256, (800, 8, 8, 3), dtype=np.uint8)
GREY = NOISE[..., 0]
LABELS = np.arange(800) % 2


def load(path, **settings):
    return load_dataset(DataSettings(name="folder", path=str(path), **settings), path)


def idx(values):
    return (
        bytes([0, 0, 8, values.ndim]) + np.array(values.shape, ">u4").tobytes() + values.tobytes()
    )


def save_pictures(folder, images, ending="png"):
    folder.mkdir(parents=True, exist_ok=True)
    for index, image in enumerate(images):
        Image.fromarray(image).save(folder / f"{index:04}.{ending}")


def bag(images):
    """The images, in no order."""
    return sorted(image.tobytes() for image in images)
