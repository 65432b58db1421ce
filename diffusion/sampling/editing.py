"""Editing and inpainting, from a noise level that means the same under every schedule."""

from collections.abc import Callable, Sequence
from itertools import groupby

import numpy as np
import torch
from torch import Tensor

from diffusion.core.errors import StudyError
from diffusion.core.hardware import Hardware
from diffusion.core.randomness import SampleNoise, batch_ranges
from diffusion.core.shapes import sides
from diffusion.gaussian import Denoise
from diffusion.models import GaussianModel, ImageModel
from diffusion.sampling.canvas import Canvas
from diffusion.sampling.grids import make_grid
from diffusion.sampling.loop import last, walk
from diffusion.sampling.windows import in_windows
from diffusion.schedules import Level, timestep_for_snr
from diffusion.settings import SamplerName
from diffusion.sources import Images
from diffusion.sources.collection import Originals
from diffusion.sources.masks import Mask, holes_in
from diffusion.sources.pictures import with_like_channels
from diffusion.sources.pixels import to_uint8, to_unit_range
from diffusion.sources.ranges import EIGHT_BITS
from diffusion.sources.reading import Source, read_originals

Pictures = Source | Sequence[Source] | Originals
_Redraw = Callable[[Denoise, Tensor, Tensor, list[Level], SampleNoise], Tensor]


def edit(
    model: ImageModel,
    images: Pictures,
    snr: float,
    *,
    label: str | int | None = None,
    guidance: float = 1.0,
    sampler: SamplerName = "ancestral",
    steps: int | None = None,
    seed: int = 0,
    hardware: Hardware | None = None,
) -> Images | list[Images]:
    """Noise the images to the step nearest to `snr`, and denoise them (Meng et al. 2022).

    The lower the SNR, the less of them remains. `steps` is the most that the way back may take.
    A conditional model draws towards the class named `label`, if one is named.

    `images` is a uint8 array, or else PIL images, paths or a list, which are read as a dataset is.
    Each comes back at its own size: in an array of shape (N, H, W, C), or a list if they differ.
    """

    def redraw(
        denoise: Denoise, clean: Tensor, unknown: Tensor, levels: list[Level], noise: SampleNoise
    ) -> Tensor:
        return last(walk(denoise, _noised(clean, levels[0], noise), levels, noise, sampler))

    return _redrawn(redraw, model, images, None, snr, label, guidance, steps, seed, hardware)


def inpaint(
    model: ImageModel,
    images: Pictures,
    hole: Mask,
    snr: float = 0.0,
    *,
    label: str | int | None = None,
    guidance: float = 1.0,
    resample: int = 1,
    sampler: SamplerName = "ancestral",
    steps: int | None = None,
    seed: int = 0,
    hardware: Hardware | None = None,
) -> Images | list[Images]:
    """Redraw the pixels where `hole` is true. All others come back exactly.

    At SNR 0 the hole starts from pure noise; above it, some of its content survives. With
    `resample` above 1, each step is taken that many times, which mends the seam. `hole` has the
    images' (H, W) or the model's, or is a mask, as a PIL image or a path. All else is as in `edit`.
    """
    if resample < 1:
        raise StudyError(f"resample must be 1 or more, not {resample}")

    def redraw(
        denoise: Denoise, clean: Tensor, unknown: Tensor, levels: list[Level], noise: SampleNoise
    ) -> Tensor:
        def project(x: Tensor, level: Level) -> Tensor:
            return torch.where(unknown, x, _noised(clean, level, noise))

        x = _noised(clean if snr > 0 else clean * ~unknown, levels[0], noise)
        x0 = last(walk(denoise, x, levels, noise, sampler, project=project, repeats=resample))
        return torch.where(unknown, x0, clean)

    return _redrawn(redraw, model, images, hole, snr, label, guidance, steps, seed, hardware)


def _noised(clean: Tensor, level: Level, noise: SampleNoise) -> Tensor:
    return level.noised(clean, noise.normal_like(clean))


def _redrawn(
    redraw: _Redraw,
    model: ImageModel,
    images: Pictures,
    mask: Mask | None,
    snr: float,
    label: str | int | None,
    guidance: float,
    steps: int | None,
    seed: int,
    hardware: Hardware | None,
) -> Images | list[Images]:
    if not isinstance(model, GaussianModel):
        raise StudyError("editing and inpainting need a Gaussian model, and this one is on tokens")
    if model.labels(1, label, guidance) is None and guidance != 1:
        raise StudyError("guidance needs a class to guide towards; name one")
    schedule, hardware = model.schedule, model.suitable(hardware)
    index = timestep_for_snr(schedule.alpha_bar, snr)
    steps = index + 1 if steps is None else min(steps, index + 1)
    levels = make_grid(schedule, steps, start=float(schedule.step_times[index])).levels
    canvases = _canvases(model, _originals(images, model.image_shape), mask, snr)
    results: list[Images] = []
    denoiser, device = model.denoiser(hardware), hardware.device
    for batch in _batches(canvases, model.batch_size(hardware)):
        some, labels = canvases[batch.start : batch.stop], model.labels(len(batch), label, guidance)
        denoise = denoiser if labels is None else denoiser.given(labels, guidance)
        denoise = in_windows(denoise, sides(model.size), some[0].shape)
        clean = to_unit_range(np.stack([canvas.image for canvas in some])).to(device)
        unknown = torch.tensor(np.stack([canvas.unknown for canvas in some]), device=device)
        x0 = redraw(denoise, clean, unknown[:, None], levels, SampleNoise(seed, batch, device))
        results += map(Canvas.restored, some, to_uint8(x0))
    return _together(results)


def _originals(images: Pictures, model_shape: tuple[int, int, int]) -> Originals:
    if isinstance(images, Originals):
        return images
    if not isinstance(images, np.ndarray):
        return read_originals(images)
    if images.ndim == 2 or (images.ndim == 3 and images.shape[2] in (1, 3, 4)):
        images = images[None]
    if images.dtype != np.uint8 or images.ndim not in (3, 4):
        raise StudyError(
            "an array must hold uint8 images of shape (N, H, W, C), or just one, "
            f"not {images.dtype} of shape {images.shape}"
        )
    # The reader guesses which axis is which, and would refuse or misread very small images.
    if images.shape[1:] == model_shape:
        return Originals(list(images), {}, list(map(str, range(len(images)))), [])
    return read_originals(images, EIGHT_BITS)


def _canvases(model: ImageModel, found: Originals, mask: Mask | None, snr: float) -> list[Canvas]:
    shapes = {image.shape[:2] for image in found.images}
    holes = {} if mask is None else holes_in(shapes, mask, model.size)
    signal = 1 - 1 / (1 + snr)
    return [
        Canvas(image, found.layers.get(row), holes.get(image.shape[:2]), signal, model.image_shape)
        for row, image in enumerate(found.images)
    ]


def _batches(canvases: list[Canvas], most: int) -> list[range]:
    """Batches of neighbouring pictures of one shape. Batching changes no picture's noise."""
    runs = (list(rows) for _, rows in groupby(range(len(canvases)), lambda i: canvases[i].shape))
    return [batch for run in runs for batch in batch_ranges(range(run[0], run[-1] + 1), most)]


def _together(results: list[Images]) -> Images | list[Images]:
    if len({result.shape[:2] for result in results}) > 1:
        return results
    return np.stack(with_like_channels(results))
