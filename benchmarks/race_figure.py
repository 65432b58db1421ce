"""Distance against seconds, by each judge."""

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from benchmarks.ratios import Entry, seconds
from diffusion.study.report.charts import use_log_axis
from diffusion.study.report.style import colour, new_figure


def race_figure(race: Entry) -> Figure:
    figure = new_figure(8, 4)
    panels = figure.subplots(1, len(race["judges"]))
    for axes, judge in zip(panels, race["judges"], strict=True):
        for label, runs, marks, ink in (
            ("this project, 10-step solver", race["ladder"], "o-", 0),
            ("peer, 20-step solver", [race["peer_solver"]], "o", 1),
            ("peer, all 300 steps", [race["peer"]] if "peer" in race else [], "D", 1),
        ):
            distances = [run[judge] for run in runs]
            if runs:
                axes.plot(list(map(seconds, runs)), distances, marks, c=colour(ink), label=label)
        use_log_axis(axes, "x")
        axes.xaxis.set_minor_locator(LogLocator(subs=[3]))
        use_log_axis(axes, "y")
        axes.set(title=f"by {judge}", xlabel="seconds to train and draw 1,024 samples")
    panels[0].set_ylabel("Fréchet distance")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure
