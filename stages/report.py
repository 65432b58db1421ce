"""Gather all the runs into the summary, the report and the figures."""

import json
from pathlib import Path

import pandas as pd

from diffusion.core.files import write_bytes, write_json
from diffusion.models import load_model
from diffusion.sources import Dataset, Samples
from diffusion.study.layout import ACCURACIES, DATASET, Run
from diffusion.study.report.figures import draw_figures
from diffusion.study.report.markdown import write_report
from diffusion.study.report.results import Results
from diffusion.study.report.style import save_figure
from diffusion.study.report.summary import summarise
from diffusion.study.report.tables import make_tables
from stages.common.jobs import ReportJob
from stages.common.launch import start


def main() -> None:
    job = ReportJob.read()
    # From the params and never from a listing, since a removed arm leaves its files behind.
    runs = {arm: [Run(arm, seed) for seed in job.study.seeds] for arm in job.study.arms}
    scores = {arm: [json.loads(run.scores.read_bytes()) for run in runs[arm]] for arm in runs}
    results = Results(job.study, scores, json.loads(ACCURACIES.read_bytes()))
    logs = {arm: [pd.read_csv(run.log) for run in runs[arm]] for arm in runs}
    samples = {arm: Samples.load(runs[arm][0].samples) for arm in runs}
    models = {arm: load_model(runs[arm][0].checkpoint) for arm in runs}
    real = Dataset.load(DATASET).held_out_images

    frames = make_tables(results, logs)
    figures = draw_figures(results, frames, samples, models, real, job.hardware())
    for name, frame in frames.items():
        text = frame.to_csv(index=False, float_format="%.6g", lineterminator="\n")
        write_bytes(Path(f"plots/{name}.csv"), text.encode())
    for name, figure in figures.items():
        save_figure(figure, Path(f"plots/{name}.png"))
    write_json(Path("metrics/summary.json"), summarise(results))
    write_bytes(Path("metrics/report.md"), write_report(results).encode())
    for comparison in results.comparisons:
        print(f"{results.label(comparison.arm)} against {comparison.against}: {comparison.verdict}")
    print("The report is in metrics/report.md, and the figures are in plots/.")


if __name__ == "__main__":
    start(main)
