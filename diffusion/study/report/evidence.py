"""Figures of the verdict, and of why the judges can be trusted with it."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter, NullLocator

from diffusion.metrics.comparison import Interval
from diffusion.study.report.charts import use_log_axis, with_legend
from diffusion.study.report.results import Results
from diffusion.study.report.style import GREY, colour, new_figure
from diffusion.study.report.verdicts import Verdict

_JUDGE_MARKS = "os^v<>"
_UNITS = {
    "noise": "std, of 255",
    "blur": "radius in pixels",
    "shuffled patches": "share moved",
    "dropped modes": "share dropped",
}


def ratios_figure(results: Results, verdicts: list[Verdict]) -> Figure:
    figure = new_figure(7.5, 1.1 + 0.62 * len(verdicts))
    axes, edge = figure.subplots(), 1 + results.margin
    axes.axvspan(1 / edge, edge, color="#E4EEE4", lw=0, label=f"within {results.margin:.0%}")
    axes.axvline(1, color=GREY, linewidth=1)
    for row, verdict in enumerate(verdicts):
        ink = colour(results.names.index(verdict.arm))
        label = "judges combined" if row == 0 else None
        _interval(axes, verdict.ratio, row - 0.15, "D", ink, 2.5, label)
        for place, (judge, ratio) in enumerate(verdict.ratio["judges"].items()):
            height, mark = row + 0.1 + 0.35 * place / len(results.voters), _JUDGE_MARKS[place % 6]
            _interval(axes, ratio, height, mark, GREY, 0.8, judge if row == 0 else None)
    pairs = [f"{results.label(v.arm)}\nagainst {results.label(v.against)}" for v in verdicts]
    axes.set_yticks(range(len(verdicts)), pairs)
    words = [verdict.words.partition(":")[0] for verdict in verdicts]
    axes.secondary_yaxis("right").set_yticks(range(len(verdicts)), words, weight="bold")
    axes.set(
        xscale="log", ylim=(len(verdicts) - 0.45, -0.5), xlabel="change in distance (← better)"
    )
    round_percents = MaxNLocator(7, steps=[1, 2, 5, 10])
    is_narrow = axes.get_xlim()[1] / axes.get_xlim()[0] < 6
    axes.xaxis.set_major_locator(round_percents if is_narrow else LogLocator(subs=(1, 3)))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x - 1:+,.0%}".replace("-", "−")))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.grid(axis="y", visible=False)
    figure.suptitle("The verdict, with 95% intervals over seeds")
    return with_legend(figure, columns=5)


def _interval(
    axes: Axes, ratio: Interval, y: float, mark: str, ink: str, width: float, label: str | None
) -> None:
    if ratio["low"] is not None and ratio["high"] is not None:
        axes.hlines(y, ratio["low"], ratio["high"], ink, linewidth=width)
    axes.plot(ratio["mean"], y, mark, color=ink, markersize=2 + 2 * width, label=label)


def examination_figure(outcomes: dict[str, dict[str, Any]]) -> Figure:
    """Each judge's distances are in units of its own floor, so that all share one axis."""
    damages = next(iter(outcomes.values()))["examination"]["damages"]
    figure = new_figure(7.5, 2.7)
    panels = figure.subplots(1, len(damages), sharey=True)
    for index, (judge, outcome) in enumerate(outcomes.items()):
        exam, accuracy = outcome["examination"], outcome["accuracy"]
        facts = [] if accuracy is None else [f"{accuracy:.1%} accurate"]
        label = f"{judge}: {', '.join([*facts, 'votes' if outcome['votes'] else 'no vote'])}"
        for axes, found in zip(panels, exam["damages"].values(), strict=True):
            heights, needed = (
                np.divide(found[key], max(exam["floor"], 1e-30)).clip(0.01)
                for key in ("distances", "needed")
            )
            style = "o-" if outcome["votes"] else "x--"
            axes.plot(found["degrees"], heights, style, color=colour(index), label=label)
            bar = "the least that passes" if index == 0 else None
            axes.plot(found["degrees"], needed, "_", color="black", markersize=14, label=bar)
    for axes, (damage, found) in zip(panels, damages.items(), strict=True):
        axes.set(title=damage, xlabel=_UNITS[damage], xticks=found["degrees"])
        use_log_axis(axes, "y")
        axes.yaxis.set_minor_formatter(NullFormatter())
        axes.margins(x=0.12)
    panels[0].set_ylabel("distance added, in floors")
    figure.suptitle("The judges' examination, on real images with known damage")
    return with_legend(figure, columns=4)
