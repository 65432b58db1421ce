"""The images that the report shows of an arm. They are made here, so that it runs no model."""

import numpy as np
import torch

from diffusion.core.hardware import Hardware
from diffusion.core.randomness import SampleNoise, seeded
from diffusion.models import GaussianModel, ImageModel, TokenModel
from diffusion.sampling import edit, inpaint
from diffusion.schedules import Level
from diffusion.sources import Dataset, Images, Samples
from diffusion.sources.pixels import to_uint8, to_unit_range

EDIT_SNRS = (10, 1, 0.3, 0.1, 0.03)
SHOWN = 64


def illustrations(
    model: ImageModel, samples: Samples, dataset: Dataset, hardware: Hardware
) -> dict[str, Images]:
    real = dataset.held_out_images
    pictures = {
        "samples": samples.images[:SHOWN],
        "trajectory": samples.trajectory,
        "noising": _noised(model, real[:1]),
    }
    if isinstance(model, GaussianModel):
        pictures["editing"] = _edited(model, real[:6], hardware)
    return pictures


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
