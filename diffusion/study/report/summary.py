"""The metrics file: small, flat enough for `dvc metrics diff`, and free of lists and NaN."""

from statistics import fmean
from typing import Any

from diffusion.study.report.results import Results
from diffusion.study.report.statistics import Estimate

SAMPLE_MEASURES = ("kid", "precision", "recall", "class_imbalance")
MODEL_MEASURES = ("bits_per_dim", "bits_per_dim_error", "nll_bound", "nll_bound_error")


def summarise(results: Results) -> dict[str, Any]:
    arms, (first_judge, *other_judges) = list(results.arms), results.judges

    def means(measure: str, judge: str) -> dict[str, float]:
        return {arm: fmean(got) for arm in arms if (got := results.values(arm, measure, judge))}

    def distances(judge: str) -> dict[str, float]:
        return means("frechet", judge) | {"floor": results.floor(arms[0], judge)}

    summary: dict[str, Any] = {
        "frechet": distances(first_judge),
        "frechet_margin": {arm: Estimate.of(results.values(arm, "frechet")).margin for arm in arms},
        **{f"frechet_{judge}": distances(judge) for judge in other_judges},
        "own_floor": {arm: results.floor(arm) for arm in arms if arm not in results.groups[0]},
        "difference": {
            comparison.arm: {
                "against": comparison.against,
                **vars(comparison.headline),
                "verdict": comparison.verdict,
            }
            for comparison in results.comparisons
        },
        **{measure: means(measure, first_judge) for measure in SAMPLE_MEASURES},
        **{
            measure: {
                arm: fmean(got) for arm in arms if (got := results.model_values(arm, measure))
            }
            for measure in MODEL_MEASURES
        },
        "samples": {arm: results.values(arm, "n")[0] for arm in arms},
        "seeds": len(results.study.seeds),
        "judge_accuracy": {
            name: got.get("accuracy") for name, got in results.record.judges.items()
        },
    }
    return _tidied(summary)


def _tidied(values: dict[str, Any]) -> dict[str, Any]:
    """Round the numbers, and leave out what has no value."""
    tidy: dict[str, Any] = {}
    for key, value in values.items():
        if isinstance(value, dict):
            value = _tidied(value) or None
        if value is not None:
            tidy[key] = round(value, 5) if isinstance(value, float) else value
    return tidy
