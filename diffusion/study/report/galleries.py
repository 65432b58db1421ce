"""Figures made of images."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from matplotlib.figure import Figure

from diffusion.core.hardware import Hardware
from diffusion.core.randomness import SampleNoise, seeded
from diffusion.models import GaussianModel, ImageModel, TokenModel
from diffusion.sampling import edit, inpaint
from diffusion.schedules import Level
from diffusion.sources import Images, Samples
from diffusion.sources.mosaic import mosaic, square_mosaic
from diffusion.sources.pixels import to_uint8, to_unit_range
from diffusion.study.report.style import new_figure

_EDIT_SNRS = (10, 1, 0.3, 0.1, 0.03)


def _gallery(
    title: str, panels: dict[str, Images], across: int, width: float, columns: Sequence[str] = ()
) -> Figure:
    """Titled mosaics, up to `across` in a row, each `width` inches wide, with column labels."""
    down = math.ceil(len(panels) / across)
    across = math.ceil(len(panels) / down)
    aspect = max(picture.shape[0] / picture.shape[1] for picture in panels.values())
    row_height = width * aspect + (0.62 if columns else 0.35)
    figure = new_figure(max(across * (width + 0.1), 5), down * row_height + 0.3)
    for place, (label, picture) in enumerate(panels.items(), start=1):
        axes = figure.add_subplot(down, across, place)
        axes.imshow(picture, cmap="gray", vmin=0, vmax=255, interpolation="nearest")
        centres = (np.arange(len(columns)) + 0.5) * picture.shape[1] / max(len(columns), 1)
        axes.set_xticks(centres, columns, size=7)
        axes.set(yticks=[], title=label, frame_on=False)
        axes.tick_params(length=0)
        axes.grid(False)
    figure.suptitle(title)
    return figure


def samples_figure(samples: dict[str, Samples]) -> Figure:
    panels = {label: square_mosaic(run.images[:64]) for label, run in samples.items()}
    return _gallery("The first samples of the first seed, from the same noise", panels, 4, 3.4)


def trajectories_figure(samples: dict[str, Samples]) -> Figure:
    panels = {label: mosaic(run.trajectory.swapaxes(0, 1)) for label, run in samples.items()}
    frames = len(next(iter(samples.values())).trajectory)
    columns = [f"{share:.0%}" for share in np.linspace(0, 1, frames)]
    return _gallery("From noise to image, by share of the steps taken", panels, 2, 3.7, columns)


def noising_figure(models: dict[str, ImageModel], image: Images) -> Figure:
    """One image, of shape (1, H, W, C), with the same noise under each schedule."""
    t = torch.linspace(0, 1, 11, dtype=torch.float64)
    clean = to_unit_range(image)
    eps = SampleNoise(0, range(1)).normal_like(clean)
    panels = {}
    for label, model in models.items():
        if isinstance(model, TokenModel):
            with seeded("noising figure"):
                strip = model.decode(model.process.noised(model.encode(image).repeat(len(t), 1), t))
        else:
            levels = map(Level.from_log_snr, model.schedule.log_snr(t[1:]).tolist())
            strip = to_uint8(torch.cat([clean, *(level.noised(clean, eps) for level in levels)]))
        panels[label] = mosaic(strip[None])
    columns = [f"{time:.1f}" for time in t.tolist()]
    return _gallery("One image, noised to each time t / T", panels, 1, 7, columns)


def editing_figure(models: dict[str, GaussianModel], images: Images, hardware: Hardware) -> Figure:
    hole = np.zeros(images.shape[1:3], bool)
    hole[len(hole) // 2 :] = True
    covered = np.where(hole[..., None], np.uint8(128), images)
    panels = {}
    for label, model in models.items():
        edits = [edit(model, images, snr, steps=100, hardware=hardware) for snr in _EDIT_SNRS]
        filled = inpaint(model, images, hole, resample=3, steps=100, hardware=hardware)
        panels[label] = mosaic(np.stack([images, *edits, covered, filled], axis=1))
    columns = ["real", *(f"SNR\n{snr:g}" for snr in _EDIT_SNRS), "hole", "filled"]
    return _gallery("Editing from the same SNR, and inpainting", panels, 3, 3.6, columns)
