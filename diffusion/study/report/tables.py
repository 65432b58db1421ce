"""Long tables with an `arm` column. Figures and DVC's plots are both drawn from them."""

import numpy as np
import pandas as pd
from scipy.special import expit

from diffusion.metrics.comparison import mean_interval
from diffusion.study.report.results import Results


def make_tables(results: Results) -> dict[str, pd.DataFrame]:
    """Each has a `label` too, so that DVC's plots can name an arm's schedule."""
    tables = {"scores": score_table(results)}
    if results.record.study:
        tables["schedules"], tables["loss"] = schedule_table(results), loss_table(results)
        tables["denoising"] = denoising_table(results)
    if not (sweep := sampler_table(results)).empty:
        tables["samplers"] = sweep
    labels = {arm: results.label(arm) for arm in results.names}
    return {name: table.assign(label=table["arm"].map(labels)) for name, table in tables.items()}


def _stacked(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, names=["arm", None]).reset_index("arm")


def schedule_table(results: Results) -> pd.DataFrame:
    tables = {}
    for name, curves in results.record.curves.items():
        log_snr = np.array(curves["log_snr"])
        columns = {"t": curves["t"], "alpha_bar": expit(log_snr), "log_snr": log_snr}
        tables[name] = pd.DataFrame(columns)
    return _stacked(tables)


def loss_table(results: Results) -> pd.DataFrame:
    losses = {arm: curves["loss"] for arm, curves in results.record.curves.items()}
    return _stacked({arm: pd.DataFrame(losses[arm], columns=["step", "loss"]) for arm in losses})


def denoising_table(results: Results) -> pd.DataFrame:
    rows = [
        (arm, points[0][0], *mean_interval([error for _, error in points]).values())
        for arm in results.names
        for points in zip(*results.values(arm, "denoising"), strict=True)
    ]
    return pd.DataFrame(rows, columns=["arm", "log_snr", "error", "low", "high"])


def sampler_table(results: Results) -> pd.DataFrame:
    return pd.DataFrame(
        {"arm": arm, "seed": run["seed"], **point}
        for arm, runs in results.record.runs.items()
        for run in runs
        for point in run.get("samplers", ())
    )


def score_table(results: Results) -> pd.DataFrame:
    rows = [
        (arm, run["seed"], judge, run["judges"][judge]["frechet"], run["judges"][judge]["floor"])
        for arm, runs in results.record.runs.items()
        for judge in results.judges
        for run in runs
    ]
    return pd.DataFrame(rows, columns=["arm", "seed", "judge", "frechet", "floor"])
