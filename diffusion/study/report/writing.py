"""Which files a study's results are, and writing them."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from diffusion.core.bars import progress_bar
from diffusion.core.files import write_bytes, write_json
from diffusion.sources import Images
from diffusion.study.publishing import publish
from diffusion.study.report import charts, costs, effort, evidence
from diffusion.study.report.answer import advice, sentence
from diffusion.study.report.galleries import image_figures
from diffusion.study.report.markdown import write_report
from diffusion.study.report.results import Results
from diffusion.study.report.setup import shortened_trainings
from diffusion.study.report.style import rendered, rendered_for_a_paper
from diffusion.study.report.summary import summarise
from diffusion.study.report.tables import make_tables
from diffusion.study.report.text import as_yaml
from diffusion.study.report.verdicts import verdicts


def write_results(
    results: Results, folder: Path, galleries: dict[str, dict[str, Images]], pdf: bool = False
) -> None:
    tables = make_tables(results)
    figures = _charts(results, tables) | (image_figures(results, galleries) if galleries else {})

    def files() -> Iterator[tuple[Path, bytes]]:
        for name, table in tables.items():
            text = table.to_csv(index=False, float_format="%.6g", lineterminator="\n")
            yield Path(f"{name}.csv"), text.encode()
        with progress_bar("figures", len(figures)) as bar:
            for name, figure in figures.items():
                yield Path(f"{name}.png"), rendered(figure)
                if pdf:
                    yield Path(f"{name}.pdf"), rendered_for_a_paper(figure)
                bar.update()

    publish(files(), Path("files.json"), folder / "plots")
    write_json(folder / "metrics/summary.json", summarise(results))
    write_bytes(folder / "metrics/report.md", write_report(results, figures).encode())
    found = verdicts(results)
    fits = results.record.fits.items()
    fitted = (f"The schedule fitted for {arm} is {as_yaml(fit['schedule'])}." for arm, fit in fits)
    sentences = (sentence(results, verdict) for verdict in found)
    for line in (*shortened_trainings(results), *fitted, *sentences, *advice(results, found)):
        print(line)
    print(
        f"The report is {folder / 'metrics/report.md'}, and the figures are in {folder / 'plots'}."
    )


def _charts(results: Results, tables: dict[str, pd.DataFrame]) -> dict[str, Figure]:
    figures = {"scores": charts.scores_figure(results)}
    if results.pairs:
        figures["ratios"] = evidence.ratios_figure(results, verdicts(results))
    outcomes = results.record.judges
    if outcomes and all("examination" in outcome for outcome in outcomes.values()):
        figures["examination"] = evidence.examination_figure(outcomes)
    if results.class_judge:
        figures["classes"] = charts.classes_figure(results, results.class_judge)
    if results.record.study:
        figures["schedules"] = charts.schedules_figure(results, tables["schedules"])
        figures["loss"] = charts.loss_figure(results, tables["loss"])
        if not tables["denoising"].empty:
            figures["denoising"] = charts.denoising_figure(results, tables["denoising"])
    figures |= costs.series_figures(results, tables["scores"])
    if any("effort" in curves for curves in results.record.curves.values()):
        figures["effort"] = effort.effort_figure(results)
    if results.record.fits:
        figures["fit"] = effort.fit_figure(results)
    if "samplers" in tables:
        figures["samplers"] = costs.samplers_figure(results, tables["samplers"])
    return figures
