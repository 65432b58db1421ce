"""Long tables with an `arm` column. Figures and DVC's plots are both drawn from them."""

import numpy as np
import pandas as pd
from scipy.special import expit

from diffusion.study.report.results import Results


def make_tables(results: Results) -> dict[str, pd.DataFrame]:
    tables = {
        "scores": score_table(results),
        "schedules": schedule_table(results),
        "loss": loss_table(results),
        "denoising": denoising_table(results),
    }
    sweep = sampler_table(results)
    return tables if sweep.empty else tables | {"samplers": sweep}


def _stacked(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, names=["arm", None]).reset_index("arm")


def schedule_table(results: Results) -> pd.DataFrame:
    tables = {}
    for name, curves in results.record.curves.items():
        log_snr = np.array(curves["log_snr"])
        tables[name] = pd.DataFrame(
            {"t": curves["t"], "alpha_bar": expit(log_snr), "log_snr": log_snr}
        )
    return _stacked(tables)


def loss_table(results: Results) -> pd.DataFrame:
    curves = results.record.curves
    return _stacked(
        {arm: pd.DataFrame(curves[arm]["loss"], columns=["step", "loss"]) for arm in curves}
    )


def denoising_table(results: Results) -> pd.DataFrame:
    rows = [
        (arm, *point)
        for arm, runs in results.scores.items()
        for run in runs
        for point in run["denoising"]
    ]
    table = pd.DataFrame(rows, columns=["arm", "log_snr", "error"])
    return table.groupby(["arm", "log_snr"], sort=False, as_index=False).mean()


def sampler_table(results: Results) -> pd.DataFrame:
    return pd.DataFrame(
        {"arm": arm, "seed": seed, **point}
        for arm, runs in results.scores.items()
        for seed, run in zip(results.study.seeds, runs, strict=True)
        for point in run["samplers"]
    )


def score_table(results: Results) -> pd.DataFrame:
    rows = [
        (arm, seed, judge, distance, results.floor(arm, judge))
        for arm in results.arms
        for judge in results.judges
        for seed, distance in zip(
            results.study.seeds, results.values(arm, "frechet", judge), strict=True
        )
    ]
    return pd.DataFrame(rows, columns=["arm", "seed", "judge", "frechet", "floor"])
