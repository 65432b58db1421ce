"""Editing and inpainting, from a noise level that means the same under every schedule."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from diffusion.core.errors import StudyError
from diffusion.core.hardware import Hardware
from diffusion.core.randomness import SampleNoise, batch_ranges
from diffusion.gaussian import Denoise
from diffusion.models import GaussianModel, ImageModel
from diffusion.sampling.grids import make_grid
from diffusion.sampling.loop import last, walk
from diffusion.schedules import Level, timestep_for_snr
from diffusion.settings import SamplerName
from diffusion.sources import Images, read_images
from diffusion.sources.masks import Hole, read_mask
from diffusion.sources.pixels import images_per_batch, to_uint8, to_unit_range
from diffusion.sources.reading import Source


def edit(
    model: ImageModel,
    images: Source | Sequence[Source],
    snr: float,
    *,
    sampler: SamplerName = "ancestral",
    steps: int | None = None,
    seed: int = 0,
    hardware: Hardware | None = None,
) -> Images:
    """Noise the images to the step nearest to `snr`, and denoise them (Meng et al. 2022).

    The lower the SNR, the less of them remains. `steps` is the most that the way back may take.
    `images` is a uint8 array of the model's shape, or else PIL images, paths or a list, which are
    read as a dataset is. The result is always an array of shape (N, H, W, C).
    """

    def redraw(denoise: Denoise, clean: Tensor, levels: list[Level], noise: SampleNoise) -> Tensor:
        return last(walk(denoise, _noised(clean, levels[0], noise), levels, noise, sampler))

    return _in_batches(redraw, model, images, snr, steps, seed, hardware)


def inpaint(
    model: ImageModel,
    images: Source | Sequence[Source],
    hole: Hole | Image.Image | Path | str,
    snr: float = 0.0,
    *,
    resample: int = 1,
    sampler: SamplerName = "ancestral",
    steps: int | None = None,
    seed: int = 0,
    hardware: Hardware | None = None,
) -> Images:
    """Redraw the pixels where `hole`, of shape (H, W), is true. All others come back exactly.

    At SNR 0 the hole starts from pure noise; above it, some of its content survives. With
    `resample` above 1, each step is taken that many times, which mends the seam. `images` is
    as for `edit`, and `hole` may also be a mask, as a PIL image or a path.
    """
    if isinstance(hole, Image.Image | Path | str):
        hole = read_mask(hole, model.size)
    marked = np.array(hole)
    if marked.dtype != bool or marked.shape != model.image_shape[:2]:
        raise StudyError(f"the hole must be a bool array of shape {model.image_shape[:2]}")
    if resample < 1:
        raise StudyError(f"resample must be 1 or more, not {resample}")

    def redraw(denoise: Denoise, clean: Tensor, levels: list[Level], noise: SampleNoise) -> Tensor:
        unknown = torch.tensor(marked, device=clean.device)

        def project(x: Tensor, level: Level) -> Tensor:
            return torch.where(unknown, x, _noised(clean, level, noise))

        x = _noised(clean if snr > 0 else clean * ~unknown, levels[0], noise)
        x0 = last(walk(denoise, x, levels, noise, sampler, project=project, repeats=resample))
        return torch.where(unknown, x0, clean)

    return _in_batches(redraw, model, images, snr, steps, seed, hardware)


def _noised(clean: Tensor, level: Level, noise: SampleNoise) -> Tensor:
    return level.noised(clean, noise.normal_like(clean))


def _in_batches(
    redraw: Callable[[Denoise, Tensor, list[Level], SampleNoise], Tensor],
    model: ImageModel,
    images: Source | Sequence[Source],
    snr: float,
    steps: int | None,
    seed: int,
    hardware: Hardware | None,
) -> Images:
    if not isinstance(model, GaussianModel):
        raise StudyError("editing and inpainting need a Gaussian model, and this one is on tokens")
    if not isinstance(images, np.ndarray):
        images = read_images(images, model.size, model.channels, splits={}).images
    if images.dtype != np.uint8 or images.shape[1:] != model.image_shape:
        raise StudyError(
            f"the model takes uint8 images of shape (N, {str(model.image_shape)[1:]}, "
            f"not {images.dtype} of shape {images.shape}"
        )
    schedule, hardware = model.schedule, model.suitable(hardware)
    index = timestep_for_snr(schedule.alpha_bar, snr)
    steps = index + 1 if steps is None else min(steps, index + 1)
    levels = make_grid(schedule, steps, start=float(schedule.step_times[index])).levels
    denoise, results = model.denoiser(hardware), images.copy()
    for batch in batch_ranges(range(len(images)), images_per_batch(images.shape, hardware.device)):
        rows, noise = slice(batch.start, batch.stop), SampleNoise(seed, batch, hardware.device)
        clean = to_unit_range(results[rows]).to(hardware.device)
        results[rows] = to_uint8(redraw(denoise, clean, levels, noise))
    return results
