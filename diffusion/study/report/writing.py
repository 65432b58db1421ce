"""Which files a study's results are, and writing them."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from diffusion.core.files import write_bytes, write_json
from diffusion.sources import Images
from diffusion.study.publishing import publish
from diffusion.study.report import charts, costs
from diffusion.study.report.galleries import image_figures
from diffusion.study.report.markdown import write_report
from diffusion.study.report.results import Results
from diffusion.study.report.style import rendered
from diffusion.study.report.summary import summarise
from diffusion.study.report.tables import make_tables


def write_results(results: Results, folder: Path, galleries: dict[str, dict[str, Images]]) -> None:
    tables = make_tables(results)
    figures = _charts(results, tables) | (image_figures(results, galleries) if galleries else {})

    def files() -> Iterator[tuple[Path, bytes]]:
        for name, table in tables.items():
            text = table.to_csv(index=False, float_format="%.6g", lineterminator="\n")
            yield Path(f"{name}.csv"), text.encode()
        for name, figure in figures.items():
            yield Path(f"{name}.png"), rendered(figure)

    publish(files(), Path("files.json"), folder / "plots")
    write_json(folder / "metrics/summary.json", summarise(results))
    write_bytes(folder / "metrics/report.md", write_report(results).encode())
    for comparison in results.comparisons:
        print(f"{results.label(comparison.arm)} against {comparison.against}: {comparison.verdict}")
    print(
        f"The report is {folder / 'metrics/report.md'}, and the figures are in {folder / 'plots'}."
    )


def _charts(results: Results, tables: dict[str, pd.DataFrame]) -> dict[str, Figure]:
    figures = {
        "scores": charts.scores_figure(results),
        "schedules": charts.schedules_figure(results, tables["schedules"]),
        "loss": charts.loss_figure(results, tables["loss"]),
    }
    if results.values(next(iter(results.arms)), "class_shares"):
        figures["classes"] = charts.classes_figure(results)
    if not tables["denoising"].empty:
        figures["denoising"] = charts.denoising_figure(results, tables["denoising"])
    if results.budget_series:
        figures["budget"] = costs.budget_figure(results, tables["scores"])
    if "samplers" in tables:
        figures["samplers"] = costs.samplers_figure(results, tables["samplers"])
    return figures
