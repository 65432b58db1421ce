"""The metrics file: small, flat enough for `dvc metrics diff`, and free of lists and NaN."""

from statistics import fmean
from typing import Any

from diffusion.study.record import rounded
from diffusion.study.report.results import Results
from diffusion.study.report.text import half_width
from diffusion.study.report.verdicts import Verdict, verdicts

MEASURES = (
    *("kid", "precision", "recall", "copied"),
    *("bits_per_dim", "bits_per_dim_error", "nll_bound", "nll_bound_error"),
)


def summarise(results: Results) -> dict[str, Any]:
    arms, (first_judge, *other_judges), found = results.names, results.judges, verdicts(results)

    def means(measure: str, judge: str | None = None) -> dict[str, float]:
        return {arm: fmean(got) for arm in arms if (got := results.values(arm, measure, judge))}

    def distances(judge: str) -> dict[str, float]:
        return means("frechet", judge) | {"floor": results.floor(arms[0], judge)}

    judges = results.record.judges
    summary: dict[str, Any] = {
        "ratio": {
            each.arm: {key: each.ratio.get(key) for key in ("mean", "low", "high")}
            for each in found
        },
        "difference": {each.arm: _difference(results, each) for each in found},
        "frechet": distances(first_judge),
        "frechet_margin": {arm: half_width(results.values(arm, "frechet")) for arm in arms},
        **{f"frechet_{judge}": distances(judge) for judge in other_judges},
        "own_floor": {arm: results.floor(arm) for arm in arms if arm not in results.groups[0]},
        "class_imbalance": means("class_imbalance", results.class_judge),
        "asked_class": means("asked_class", results.class_judge),
        **{measure: means(measure) for measure in MEASURES},
        "samples": {arm: results.values(arm, "n")[0] for arm in arms},
        "seeds": min(map(len, results.record.runs.values())),
        "judge_accuracy": {name: outcome.get("accuracy") for name, outcome in judges.items()},
        "judge_votes": {name: outcome.get("votes") for name, outcome in judges.items()},
    }
    return _tidied(summary)


def _difference(results: Results, verdict: Verdict) -> dict[str, object]:
    arm, other = (results.values(name, "frechet") for name in (verdict.arm, verdict.against))
    gaps = [a - b for a, b in zip(arm, other, strict=True)] if results.is_paired else None
    return {
        "against": verdict.against,
        "mean": fmean(arm) - fmean(other),
        "margin": half_width(gaps) if gaps else None,
        "verdict": verdict.words,
        "seeds_needed": verdict.ratio["seeds_needed"],
    }


def _tidied(values: dict[str, Any]) -> dict[str, Any]:
    """Round the numbers, and leave out what has no value."""
    tidy: dict[str, Any] = {}
    for key, value in values.items():
        if isinstance(value, dict):
            value = _tidied(value) or None
        if value is not None:
            tidy[key] = rounded(value)
    return tidy
