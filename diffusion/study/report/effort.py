"""Figures of where training spends its effort, and of the search for the best place."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from diffusion.schedules import make_schedule
from diffusion.study.fits import Fit
from diffusion.study.gathering import effort_curve
from diffusion.study.report.charts import with_legend
from diffusion.study.report.results import Results
from diffusion.study.report.style import GREY, colour, dash, new_figure

_BUILT_IN = ("linear", "cosine", "sigmoid", "laplace")


def effort_figure(results: Results) -> Figure:
    """A fitted schedule is shown over the built-in ones, whether or not they are arms."""
    figure, drawn = new_figure(6, 2.8), set()
    axes = figure.subplots()
    for index, (arm, curves) in enumerate(results.record.curves.items()):
        if "effort" in curves and repr(curves["effort"]) not in drawn:
            drawn.add(repr(curves["effort"]))
            line = np.transpose(curves["effort"])
            axes.plot(*line, dash(index), color=colour(index), label=results.label(arm))
    shown = set(map(results.description, results.names))
    for place, name in enumerate(_BUILT_IN if results.record.fits else ()):
        if name not in shown:
            line = np.transpose(effort_curve(make_schedule(name)))
            axes.plot(*line, dash(10 * place), color=GREY, linewidth=0.8, label=name)
    axes.set(xlabel="log-SNR (← more noise)", ylabel="share of training, per unit", ylim=(0, None))
    figure.suptitle("Where training spends its effort")
    return with_legend(figure, columns=4)


def fit_figure(results: Results) -> Figure:
    fits = results.record.fits
    figure = new_figure(7.5, 0.4 + 2.6 * len(fits))
    rows = figure.subplots(len(fits), 2, squeeze=False, sharex=True, sharey=True)
    for (left, right), (arm, fit) in zip(rows, fits.items(), strict=True):
        whole = fit["pilots"][0]["steps"]
        bands = [p for p in fit["pilots"] if p["steps"] == whole and p["schedule"] != "linear"]
        _pilots(left, fit, fit["scouts"], f"{arm}: scouts")
        _pilots(right, fit, bands, "whole trainings")
        left.set_ylabel("width of the band")
    figure.suptitle("Each pilot's distance, and the band that was chosen (×)")
    return figure


def _pilots(axes: Axes, fit: Fit, pilots: list[Fit], title: str) -> None:
    means, widths = ([pilot["schedule"][key] for pilot in pilots] for key in ("mean", "width"))
    distances = [pilot["distance"] for pilot in pilots]
    axes.scatter(means, widths, 90, distances, norm=LogNorm(), cmap="viridis_r", edgecolors=GREY)
    for mean, width, distance in zip(means, widths, distances, strict=True):
        axes.annotate(f"{distance:.3g}", (mean, width), (7, 4), textcoords="offset points", size=7)
    axes.plot(fit["schedule"]["mean"], fit["schedule"]["width"], "x", color="red", ms=9, mew=2)
    axes.set(xlabel="mean log-SNR", title=f"{title} of {pilots[0]['steps']:,} steps")
    axes.margins(0.13)
