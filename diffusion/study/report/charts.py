"""Figures of curves and scores."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter, NullFormatter

from diffusion.schedules import STATIC
from diffusion.study.report.results import Results
from diffusion.study.report.style import GREY, colour, dash, drawable_names, new_figure
from diffusion.study.report.text import half_width
from diffusion.study.report.verdicts import denoising_ratios

_MOST_CLASSES = 30
# Beyond this ratio of worst to best, one failed arm would squash the others against the axis.
_WIDEST_LINEAR_RATIO = 12


class _PlainLogLabels(LogFormatter):
    """Labels the same ticks as matplotlib would, as ordinary decimals."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return f"{x:g}" if super().__call__(x, pos) else ""


def use_log_axis(axes: Axes, which: str) -> None:
    axes.set(**{f"{which}scale": "log"})
    axis = axes.xaxis if which == "x" else axes.yaxis
    axis.set_major_formatter(_PlainLogLabels())
    axis.set_minor_formatter(_PlainLogLabels(minor_thresholds=(2, 0.5)))


def _lines(axes: Axes, results: Results, table: pd.DataFrame, x: str, y: str) -> None:
    """Arms with the very same curve share one line, since they would hide each other."""
    curves: dict[bytes, list[str]] = {}
    for name, rows in table.groupby("arm", sort=False):
        curves.setdefault(rows[[x, y]].to_numpy().tobytes(), []).append(str(name))
    for arm, *alike in curves.values():
        rows, index = table[table["arm"] == arm], results.names.index(arm)
        label = results.label(arm) + (f", and {len(alike)} more alike" if alike else "")
        axes.plot(rows[x], rows[y], dash(index), color=colour(index), label=label)


def with_legend(figure: Figure, columns: int = 2) -> Figure:
    handles, labels = figure.axes[0].get_legend_handles_labels()
    column_inches = 0.5 + 0.062 * max(map(len, labels))
    columns = max(1, min(columns, len(labels), int(figure.get_figwidth() / column_inches)))
    figure.legend(handles, labels, loc="outside lower center", ncols=columns)
    figure.set_figheight(figure.get_figheight() + 0.2 * math.ceil(len(labels) / columns))
    return figure


def schedules_figure(results: Results, table: pd.DataFrame) -> Figure:
    figure = new_figure(7.5, 3)
    left, right = figure.subplots(1, 2)
    _lines(left, results, table, "t", "alpha_bar")
    _lines(right, results, table, "t", "log_snr")
    left.set(xlabel="time, t / T", ylabel="ᾱ", title="How much signal is left")
    right.set(xlabel="time, t / T", ylabel="log-SNR", title="The same, as log-SNR")
    static = math.log(STATIC / (1 - STATIC))
    right.axhline(static, color=GREY, linestyle=":", linewidth=1)
    right.annotate(f"static: ᾱ < {STATIC}", (0, static + 0.2), va="bottom", color=GREY, size=8)
    return with_legend(figure)


def loss_figure(results: Results, table: pd.DataFrame) -> Figure:
    figure = new_figure(5.5, 3.4)
    axes = figure.subplots()
    _lines(axes, results, table, "step", "loss")
    use_log_axis(axes, "y")
    axes.set(xlabel="training step", ylabel="loss, mean over seeds")
    figure.suptitle("Training loss")
    axes.set_title(
        "Losses under different schedules cannot be compared:\n"
        "each averages over its own mix of noise levels.",
        color=GREY,
        size=9,
    )
    return with_legend(figure)


def denoising_figure(results: Results, table: pd.DataFrame) -> Figure:
    ratios = denoising_ratios(results)
    figure = new_figure(7.5 if ratios else 5.6, 3.1)
    left, *right = figure.subplots(1, 2 if ratios else 1, squeeze=False)[0]
    _lines(left, results, table, "log_snr", "error")
    use_log_axis(left, "y")
    left.set(xlabel="log-SNR", ylabel="mean squared error of x0")
    left.autoscale(False)
    for arm, rows in table.dropna().groupby("arm", sort=False):
        ink = colour(results.names.index(str(arm)))
        left.fill_between(rows["log_snr"], rows["low"], rows["high"], color=ink, alpha=0.2, lw=0)
    for arm, found in ratios.items():
        if arm != next(first for first in ratios if ratios[first] == found):
            continue  # It would hide the same curve of the arm that the legend names.
        index, each = results.names.index(arm), pd.DataFrame(found.each, dtype=float)
        right[0].plot(found.log_snrs, each["mean"], dash(index), color=colour(index))
        right[0].fill_between(
            found.log_snrs, each["low"], each["high"], color=colour(index), alpha=0.2, lw=0
        )
    for axes in right:
        others = {results.pairs[arm] for arm in ratios}
        other = others.pop() if len(others) == 1 else "the other arm"
        axes.axhline(1, color=GREY, linewidth=1)
        axes.set(xlabel="log-SNR", ylabel=f"error, relative to {other}")
    figure.suptitle("Denoising the same held-out images, with 95% bands over seeds")
    return with_legend(figure)


def scores_figure(results: Results) -> Figure:
    """A row of panels for each group of comparable arms, and a column for each judge."""
    heights = [0.9 + 0.36 * len(group) for group in results.groups]
    figure = new_figure(1.9 + 2.8 * len(results.judges), sum(heights) + 0.7)
    panels = figure.subplots(
        len(heights), len(results.judges), sharey="row", squeeze=False, height_ratios=heights
    )
    for row, group in zip(panels, results.groups, strict=True):
        for axes, judge in zip(row, results.judges, strict=True):
            _score_panel(axes, results, group, judge)
    figure.suptitle("Each seed (○), their mean with its 95% interval, and the floor (dashed)")
    return figure


def _score_panel(axes: Axes, results: Results, arms: list[str], judge: str) -> None:
    scores = [score for arm in arms for score in results.values(arm, "frechet", judge)]
    for row, arm in enumerate(arms):
        values, ink = results.values(arm, "frechet", judge), colour(results.names.index(arm))
        axes.plot(values, [row - 0.16] * len(values), "o", color=ink, mfc="none", ms=5)
        axes.errorbar(
            np.mean(values), row + 0.16, xerr=half_width(values), fmt="D", c=ink, capsize=3
        )
    axes.axvline(results.floor(arms[0], judge), color=GREY, linestyle="--", linewidth=1)
    axes.set_yticks(range(len(arms)), [results.label(arm) for arm in arms])
    axes.set(
        ylim=(len(arms) - 0.4, -0.6),
        title=f"judge: {judge}" + ("" if results.votes(judge) else " (no vote)"),
    )
    if max(scores) > _WIDEST_LINEAR_RATIO * min(scores) > 0:
        use_log_axis(axes, "x")
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.set_xlim(left=0.7 * min(*scores, results.floor(arms[0], judge)))
    else:
        axes.set_xlim(left=0)
    axes.set_xlabel(f"Fréchet distance, N = {results.values(arms[0], 'n', judge)[0]:,}")
    axes.grid(axis="y", visible=False)


def classes_figure(results: Results, judge: str) -> Figure:
    first = results.names[0]
    real = np.array(results.values(first, "real_class_shares", judge)[0])
    shown = np.sort(np.argsort(-real, kind="stable")[:_MOST_CLASSES])
    names = np.array(drawable_names(results.values(first, "classes", judge)[0]))[shown]
    figure = new_figure(6.5, 3)
    axes, places, width = figure.subplots(), np.arange(len(shown)), 0.8 / len(results.names)
    for index, arm in enumerate(results.names):
        shares = np.mean(results.values(arm, "class_shares", judge), axis=0)[shown]
        lefts = places - 0.4 + index * width
        axes.bar(lefts, shares, width, align="edge", color=colour(index), label=results.label(arm))
    axes.hlines(real[shown], places - 0.45, places + 0.45, "black", label="held-out images")
    axes.set_xticks(places, names, rotation=90 if max(map(len, names)) > 3 else 0)
    axes.set(ylabel="share of images")
    figure.suptitle(f"Class balance, by the {judge} judge")
    axes.grid(axis="x", visible=False)
    return with_legend(figure, columns=3)
