"""Distance against seconds."""

from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from diffusion.study.report.charts import use_log_axis
from diffusion.study.report.style import GREY, colour, new_figure


def race_figure(arms: dict[str, dict[str, Any]]) -> Figure:
    figure = new_figure(2 + 3 * len(arms), 4)
    panels = figure.subplots(1, len(arms), sharey=True, squeeze=False)[0]
    for axes, (schedule, arm) in zip(panels, arms.items(), strict=True):
        full = [arm[key] for key in ("default", "equal_time") if key in arm]
        for label, runs, marks, ink in (
            ("this project, 10-step solver", arm["ladder"], "o--", 0),
            ("this project, all 300 steps", full, "D-", 0),
            ("peer, 20-step solver", [arm["peer_solver"]], "o", 1),
            ("peer, all 300 steps", [arm["peer"]], "D", 1),
        ):
            seconds = [run["training_seconds"] + run["sampling_seconds"] for run in runs]
            axes.plot(seconds, [run["conv"] for run in runs], marks, c=colour(ink), label=label)
        axes.axhline(arm["peer"]["floor"], color=GREY, linestyle=":", label="floor")
        use_log_axis(axes, "x")
        axes.xaxis.set_minor_locator(LogLocator(subs=[3]))
        use_log_axis(axes, "y")
        axes.set(title=schedule, xlabel="seconds to train and draw 1,024 samples")
    panels[0].set_ylabel("Fréchet distance")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure
