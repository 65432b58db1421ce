"""The images that the report shows of an arm. Runs make them, so the report needs no model."""

import numpy as np
import torch

from diffusion.core.hardware import Hardware
from diffusion.core.randomness import SampleNoise, seeded, seeded_generator
from diffusion.metrics import nearest_pairs
from diffusion.models import GaussianModel, ImageModel, TokenModel
from diffusion.sampling import edit, inpaint
from diffusion.sampling.images import generate_for
from diffusion.schedules import Level
from diffusion.settings import SampleSettings
from diffusion.sources import Dataset, Images
from diffusion.sources.pixels import quantised, to_uint8, to_unit_range

EDIT_SNRS = (10, 1, 0.3, 0.1, 0.03)
SHOWN, _PAIRS = 64, 16
_MOST_ROWS, _PER_CLASS = 20, 10


def sample_illustrations(
    samples: Images, dataset: Dataset, levels: int | None = None
) -> dict[str, Images]:
    pairs = nearest_pairs(samples, dataset, _PAIRS, levels)
    return {
        "samples": samples[:SHOWN],
        "real": quantised(_some_real(dataset), levels),
        "nearest": np.stack([pairs.samples, pairs.training_images]),
    }


def class_illustrations(
    model: ImageModel, settings: SampleSettings, seed: int, hardware: Hardware
) -> dict[str, Images]:
    """A row of samples for each class, or for the most common of many, and the rows' names."""
    if not model.classes:
        return {}
    shares = model.classes.shares
    count = min(int(shares.count_nonzero()), _MOST_ROWS)
    rows = shares.argsort(descending=True, stable=True)[:count].sort().values
    labels = rows.repeat_interleave(_PER_CLASS)
    few = settings.model_copy(update={"n": len(labels)})
    images = generate_for(labels, model, few, seed, hardware).images
    return {
        "by_class": images.reshape(count, _PER_CLASS, *model.image_shape),
        "class_names": np.array(model.classes.names)[rows.numpy()],
    }


def model_illustrations(
    model: ImageModel, dataset: Dataset, hardware: Hardware
) -> dict[str, Images]:
    real = _some_real(dataset)
    pictures = {"noising": _noised(model, real[:1])}
    if isinstance(model, GaussianModel):
        pictures["editing"] = _edited(model, real[:6], hardware)
    return pictures


def _some_real(dataset: Dataset) -> Images:
    """From all through the held-out images, which may be sorted by class."""
    order = torch.randperm(len(dataset.held_out_images), generator=seeded_generator("shown"))
    return dataset.held_out_images.take(order[:SHOWN].numpy(), axis=0)


def _noised(model: ImageModel, image: Images) -> Images:
    """One image, of shape (1, H, W, C), at 11 even times, with the same noise in every arm."""
    t = torch.linspace(0, 1, 11, dtype=torch.float64)
    if isinstance(model, TokenModel):
        with seeded("noising figure"):
            return model.decode(model.process.noised(model.encode(image).repeat(len(t), 1), t))
    clean = to_unit_range(image)
    eps = SampleNoise(0, range(1)).normal_like(clean)
    levels = map(Level.from_log_snr, model.schedule.log_snr(t[1:]).tolist())
    return to_uint8(torch.cat([clean, *(level.noised(clean, eps) for level in levels)]))


def _edited(model: GaussianModel, images: Images, hardware: Hardware) -> Images:
    """A row for each image: itself, its edits, its lower half covered, and that inpainted."""
    hole = np.zeros(images.shape[1:3], bool)
    hole[len(hole) // 2 :] = True
    covered = np.where(hole[..., None], np.uint8(128), images)
    edits = [edit(model, images, snr, steps=100, hardware=hardware) for snr in EDIT_SNRS]
    filled = inpaint(model, images, hole, resample=3, steps=100, hardware=hardware)
    return np.stack([images, *edits, covered, filled], axis=1)
