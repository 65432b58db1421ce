"""Figures made of images."""

import math
import textwrap
from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.figure import Figure

from diffusion.sources import Images
from diffusion.sources.mosaic import mosaic, square_mosaic
from diffusion.study.illustrations import EDIT_SNRS
from diffusion.study.report.results import Results
from diffusion.study.report.style import drawable_names, new_figure

_TALLEST_PANEL = 8  # Inches. A panel of tall images grows narrower instead.
_LETTERS_AN_INCH, _LINE_INCHES = 13, 0.17


def _gallery(
    title: str, panels: dict[str, Images], across: int, width: float, columns: Sequence[str] = ()
) -> Figure:
    """Titled mosaics, up to `across` in a row, each `width` inches wide, with column labels."""
    down = math.ceil(len(panels) / across)
    across = math.ceil(len(panels) / down)
    aspect = max(picture.shape[0] / picture.shape[1] for picture in panels.values())
    row_height = min(width * aspect, _TALLEST_PANEL) + (0.62 if columns else 0.35)
    titles = {label: textwrap.fill(label, int(_LETTERS_AN_INCH * width)) for label in panels}
    row_height += _LINE_INCHES * max(lines.count("\n") for lines in titles.values())
    figure = new_figure(max(across * (width + 0.1), 5), down * row_height + 0.3)
    for place, (label, picture) in enumerate(panels.items(), start=1):
        axes = figure.add_subplot(down, across, place)
        axes.imshow(picture, cmap="gray", vmin=0, vmax=255, interpolation="nearest")
        centres = (np.arange(len(columns)) + 0.5) * picture.shape[1] / max(len(columns), 1)
        axes.set_xticks(centres, columns, size=7)
        axes.set(yticks=[], title=titles[label], frame_on=False)
        axes.tick_params(length=0)
        axes.grid(False)
    figure.suptitle(title)
    return figure


def image_figures(results: Results, galleries: dict[str, dict[str, Images]]) -> dict[str, Figure]:
    """`galleries` has each arm's illustrations, under its first seed."""

    def of(kind: str, arms: Sequence[str], title: Callable[[str], str]) -> dict[str, Images]:
        return {title(arm): galleries[arm][kind] for arm in arms if kind in galleries[arm]}

    arms, label = results.names, results.label
    real = {"real images": galleries[arms[0]]["real"]}
    panels = {
        "samples": (_samples, real | of("samples", arms, label)),
        "nearest": (_nearest, of("nearest", arms, label)),
        "trajectories": (_trajectories, of("trajectory", arms, label)),
        "noising": (_noising, of("noising", arms, results.description)),
        # Arms that differ only in how they are sampled would edit alike.
        "editing": (_editing, of("editing", [group[0] for group in results.trainings], label)),
    }
    figures = {name: draw(images) for name, (draw, images) in panels.items() if images}
    if rows := of("by_class", arms, label):
        figures["by_class"] = _by_class(rows, of("class_names", arms, label))
    return figures


def _by_class(rows: dict[str, Images], names: dict[str, Images]) -> Figure:
    panels = {label: mosaic(images) for label, images in rows.items()}
    figure = _gallery("Samples of each class that was asked for", panels, 3, 3.6)
    for axes, label in zip(figure.axes, panels, strict=True):
        centres = (np.arange(len(rows[label])) + 0.5) * len(panels[label]) / len(rows[label])
        short = [name[:21] + "…" if len(name) > 22 else name for name in names[label].tolist()]
        axes.set_yticks(centres, drawable_names(short), size=7)
    return figure


def _samples(samples: dict[str, Images]) -> Figure:
    panels = {label: square_mosaic(images) for label, images in samples.items()}
    return _gallery("Real images, and the first samples of each arm's first seed", panels, 4, 2.6)


def _nearest(pairs: dict[str, Images]) -> Figure:
    panels = {label: mosaic(rows) for label, rows in pairs.items()}
    return _gallery(
        "The samples most like a copy, above their nearest training images", panels, 1, 7
    )


def _trajectories(trajectories: dict[str, Images]) -> Figure:
    panels = {label: mosaic(frames.swapaxes(0, 1)) for label, frames in trajectories.items()}
    columns = [
        f"{share:.0%}" for share in np.linspace(0, 1, len(next(iter(trajectories.values()))))
    ]
    return _gallery("From noise to image, by share of the steps taken", panels, 2, 3.7, columns)


def _noising(strips: dict[str, Images]) -> Figure:
    panels = {label: mosaic(strip[None]) for label, strip in strips.items()}
    columns = [f"{time:.1f}" for time in np.linspace(0, 1, len(next(iter(strips.values()))))]
    return _gallery("One image, noised to each time t / T", panels, 1, 7, columns)


def _editing(edits: dict[str, Images]) -> Figure:
    panels = {label: mosaic(rows) for label, rows in edits.items()}
    columns = ["real", *(f"SNR\n{snr:g}" for snr in EDIT_SNRS), "hole", "filled"]
    return _gallery("Editing from the same SNR, and inpainting", panels, 3, 3.6, columns)
