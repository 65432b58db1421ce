"""Long tables with an `arm` column. Figures and DVC's plots are both drawn from them."""

import pandas as pd
import torch

from diffusion.schedules import Schedule, make_keep_schedule
from diffusion.study.report.results import Results

_MOST_POINTS = 100


def make_tables(results: Results, logs: dict[str, list[pd.DataFrame]]) -> dict[str, pd.DataFrame]:
    tables = {
        "scores": score_table(results),
        "schedules": schedule_table(results),
        "loss": loss_table(logs),
        "denoising": denoising_table(results),
    }
    sweep = sampler_table(results)
    return tables if sweep.empty else tables | {"samplers": sweep}


def _stacked(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, names=["arm", None]).reset_index("arm")


def schedule_table(results: Results) -> pd.DataFrame:
    """A token arm's keep probability stands in the place of ᾱ."""
    tables = {}
    for name, arm in results.arms.items():
        schedule = make_keep_schedule(arm.schedule, arm.T, arm.shift)
        if isinstance(schedule, Schedule):
            t = schedule.grid_times(min(arm.T, 3 * _MOST_POINTS)).flip(0)
            log_snr = schedule.log_snr(t)
        else:
            t = torch.linspace(0, 1, _MOST_POINTS + 2, dtype=torch.float64)[1:-1]
            log_snr = schedule.alpha_t(t).logit(1e-12)
        columns = {"t": t, "alpha_bar": log_snr.sigmoid(), "log_snr": log_snr}
        tables[name] = pd.DataFrame({key: value.numpy() for key, value in columns.items()})
    return _stacked(tables)


def loss_table(logs: dict[str, list[pd.DataFrame]]) -> pd.DataFrame:
    """Each arm's loss, averaged over seeds and over stretches of steps."""
    tables = {}
    for name, runs in logs.items():
        log = pd.concat(runs)
        stretch = (log["step"] - 1) * _MOST_POINTS // log["step"].max()
        tables[name] = log.groupby(stretch.to_numpy()).agg({"step": "max", "loss": "mean"})
    return _stacked(tables)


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
