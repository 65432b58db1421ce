"""Which figures a study gets."""

import pandas as pd
from matplotlib.figure import Figure

from diffusion.core.hardware import Hardware
from diffusion.models import GaussianModel, ImageModel
from diffusion.sources import Images, Samples
from diffusion.study.report import charts, costs, galleries
from diffusion.study.report.results import Results


def draw_figures(
    results: Results,
    tables: dict[str, pd.DataFrame],
    samples: dict[str, Samples],
    models: dict[str, ImageModel],
    real: Images,
    hardware: Hardware,
) -> dict[str, Figure]:
    """`samples` and `models` are each arm's, under its first seed."""
    drawn = {results.label(arm): samples[arm] for arm in results.arms}
    noisers = {results.description(arm): models[arm] for arm in results.arms}
    figures = {
        "scores": charts.scores_figure(results),
        "classes": charts.classes_figure(results),
        "schedules": charts.schedules_figure(results, tables["schedules"]),
        "loss": charts.loss_figure(results, tables["loss"]),
        "samples": galleries.samples_figure(drawn),
        "trajectories": galleries.trajectories_figure(drawn),
        "noising": galleries.noising_figure(noisers, real[:1]),
    }
    # Arms that differ only in how they are sampled would edit alike.
    trained = [arms[0] for arms in results.arms_by(lambda arm: (arm.model, arm.train))]
    gaussian = {
        results.label(arm): model
        for arm in trained
        if isinstance(model := models[arm], GaussianModel)
    }
    if gaussian:
        figures["denoising"] = charts.denoising_figure(results, tables["denoising"])
        figures["editing"] = galleries.editing_figure(gaussian, real[:6], hardware)
    if results.budget_series:
        figures["budget"] = costs.budget_figure(results, tables["scores"])
    if "samplers" in tables:
        figures["samplers"] = costs.samplers_figure(results, tables["samplers"])
    return figures
