"""The report that people read."""

from collections.abc import Iterable, Sequence
from statistics import fmean

from diffusion.reporting.results import Results
from diffusion.reporting.statistics import Estimate
from diffusion.reporting.summary import SAMPLE_MEASURES

_LIKELIHOODS = {
    "bits_per_dim": "Bits per dimension",
    "nll_bound": "Bound on negative log-likelihood, in nats an image",
}


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def write_report(results: Results) -> str:
    study = results.study
    paragraphs = [
        "# Report",
        f"Data: {study.data.name}. Seeds: {', '.join(map(str, study.seeds))}. "
        "Each ± is a 95% interval over seeds.",
        "## Verdict",
        *_verdicts(results),
        "## Scores",
        "Fréchet distance is to held-out images, in each judge's features; lower is better. The "
        "floor is the distance of as many real images. "
        f"The other measures are by {results.judges[0]}.",
        *(_scores(results, group) for group in results.groups),
        "![Each seed's score](../plots/scores.png)",
        *_likelihoods(results),
        "![Samples](../plots/samples.png)",
    ]
    return "\n\n".join(paragraphs) + "\n"


def _verdicts(results: Results) -> Iterable[str]:
    for comparison in results.comparisons:
        gaps = ", ".join(f"{gap} by {judge}" for judge, gap in comparison.differences.items())
        yield (
            f"{results.label(comparison.arm)} against {results.label(comparison.against)}: "
            f"**{comparison.verdict}**. The first's distance less the second's, paired by seed, "
            f"is {gaps}."
        )
    if len(results.comparisons) > 1:
        yield f"These intervals are widened to hold for {len(results.comparisons)} comparisons."
    if len(results.groups) > 1:
        yield (
            "Arms in different tables differ in their reference images or number of samples, "
            "and are not ranked against each other."
        )
    elif not results.comparisons:
        yield "One arm has nothing to be compared with."


def _scores(results: Results, arms: list[str]) -> str:
    judges = results.judges
    header = ["Arm", "Samples", *(f"Fréchet, {judge}" for judge in judges)]
    rows = [
        [
            results.label(arm),
            results.values(arm, "n")[0],
            *(Estimate.of(results.values(arm, "frechet", judge)) for judge in judges),
            *(f"{fmean(results.values(arm, measure)):.3f}" for measure in SAMPLE_MEASURES),
        ]
        for arm in arms
    ]
    floors = [f"{results.floor(arms[0], judge):.2f}" for judge in judges]
    rows.append(["floor", rows[0][1], *floors, *[""] * len(SAMPLE_MEASURES)])
    return table([*header, "KID", "Precision", "Recall", "Class imbalance"], rows)


def _likelihoods(results: Results) -> Iterable[str]:
    for measure, title in _LIKELIHOODS.items():
        rows = [
            [
                results.label(arm),
                Estimate.of(values),
                f"{fmean(results.model_values(arm, f'{measure}_error')):.3f}",
            ]
            for arm in results.arms
            if (values := results.model_values(arm, measure))
        ]
        if rows:
            yield table(["Arm", title, "Standard error over images"], rows)
