"""Figures of distance against a number: a setting, or the evaluations spent."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from diffusion.study.report.charts import use_log_axis, with_legend
from diffusion.study.report.results import Results
from diffusion.study.report.series import Series, series_by_setting, series_name
from diffusion.study.report.style import GREY, colour, new_figure


def _seeds_and_mean(axes: Axes, points: pd.DataFrame, x: str, index: int, label: str) -> None:
    axes.plot(points[x], points["frechet"], "o", color=colour(index), mfc="none", ms=3, alpha=0.6)
    axes.plot(points.groupby(x)["frechet"].mean(), color=colour(index), label=label)


def _finish(axes: Axes, ticks: Sequence[float], floors: set[float]) -> None:
    axes.hlines(sorted(floors), ticks[0], ticks[-1], GREY, "dashed", linewidth=1, label="floor")
    if ticks[-1] >= 4 * ticks[0] > 0:
        use_log_axis(axes, "x")
    use_log_axis(axes, "y")
    axes.set_xticks(ticks, [f"{tick:,g}" for tick in ticks])
    axes.xaxis.set_minor_locator(NullLocator())


def series_figures(results: Results, scores: pd.DataFrame) -> dict[str, Figure]:
    """A figure for each numeric setting that is the only difference between some arms."""
    return {
        series_name(key): _series_figure(results, scores, key, series)
        for key, series in series_by_setting(results).items()
    }


def _series_figure(
    results: Results, scores: pd.DataFrame, key: str, series: list[Series]
) -> Figure:
    values = {arm: value for arms in series for arm, value in arms.items()}
    if key == "train.steps":
        values = {arm: results.steps_trained(arm) for arm in values}
    scores = scores.assign(value=scores["arm"].map(values))
    labels = [
        ", ".join(arms) if len(arms) < 4 else f"{next(iter(arms))} and others" for arms in series
    ]
    figure = new_figure(1 + 3.25 * len(results.judges), 3.2)
    panels = figure.subplots(1, len(results.judges), squeeze=False)[0]
    for axes, judge in zip(panels, results.judges, strict=True):
        for index, arms in enumerate(series):
            points = scores[scores["arm"].isin(arms) & (scores["judge"] == judge)]
            _seeds_and_mean(axes, points, "value", index, labels[index])
        _finish(axes, sorted(set(values.values())), {results.floor(arm, judge) for arm in values})
        axes.set(xlabel=key, ylabel="Fréchet distance", title=f"judge: {judge}")
    figure.suptitle(f"Each seed (○) and their mean, by {key}")
    return with_legend(figure)


def samplers_figure(results: Results, sweep: pd.DataFrame) -> Figure:
    judge, arms = results.judges[0], sweep["arm"].unique()
    figure = new_figure(2 + 2.75 * len(arms), 3.6)
    panels = figure.subplots(1, len(arms), sharey=True, squeeze=False)[0]
    for axes, arm in zip(panels, arms, strict=True):
        rows = sweep[(sweep["arm"] == arm) & (sweep["judge"] == judge)]
        for index, (sampler, points) in enumerate(rows.groupby("sampler", sort=False)):
            _seeds_and_mean(axes, points, "evaluations", index, str(sampler))
        _finish(axes, sorted(set(rows["evaluations"])), {results.floor(arm)})
        axes.set(xlabel="network evaluations", title=results.label(arm))
    panels[0].set_ylabel(f"Fréchet distance, by {judge}")
    figure.suptitle("Each seed (○) and their mean, by sampler")
    return with_legend(figure, columns=4)
