"""The report that people read."""

from collections.abc import Iterable, Sequence
from statistics import fmean

from diffusion.schedules import STATIC
from diffusion.study.report.results import Results
from diffusion.study.report.statistics import Estimate
from diffusion.study.report.summary import SAMPLE_MEASURES
from diffusion.study.report.tables import sampler_table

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
        provenance(results),
        "## Verdict",
        *_verdicts(results),
        "## Scores",
        "Fréchet distance is to held-out images, in each judge's features; lower is better. The "
        "floor is the distance of as many real images. "
        f"The other measures are by {results.judges[0]}.",
        *(_scores(results, group) for group in results.groups),
        "![Each seed's score](../plots/scores.png)",
        *_likelihoods(results),
        *_samplers(results),
        "## Schedules",
        _schedules(results),
        "## Samples",
        "![Samples](../plots/samples.png)",
    ]
    return "\n\n".join(paragraphs) + "\n"


def _verdicts(results: Results) -> Iterable[str]:
    if results.comparisons:
        header = ["Arm", "Against", *(f"Difference, {judge}" for judge in results.judges)]
        rows = [
            [
                results.label(comparison.arm),
                results.label(comparison.against),
                *(difference.text() for difference in comparison.differences.values()),
                f"**{comparison.verdict}**",
            ]
            for comparison in results.comparisons
        ]
        yield table([*header, "Verdict"], rows)
        yield "A difference is the arm's distance less the other's, paired by seed, under a judge."
    yield from _widening(len(results.comparisons))
    if len(results.groups) > 1:
        yield (
            "Arms in different tables differ in their reference images or number of samples, "
            "and are not ranked against each other."
        )
    elif not results.comparisons:
        yield "One arm has nothing to be compared with."


def _widening(comparisons: int) -> Iterable[str]:
    if comparisons > 1:
        yield f"The differences' intervals are widened to hold for {comparisons} comparisons."


def _schedules(results: Results) -> str:
    rows = {}
    for name, curves in results.record.curves.items():
        figures = [*curves["alpha_bar_at"].values(), curves["static_share"]]
        rows[results.description(name)] = [f"{figure:.3f}" for figure in figures]
    times = (f"ᾱ at t/T = {t}" for t in curves["alpha_bar_at"])
    header = ["Schedule", *times, f"Share of steps with ᾱ < {STATIC}"]
    return table(header, [[name, *figures] for name, figures in rows.items()])


def provenance(results: Results) -> str:
    makers = [maker for runs in results.scores.values() for run in runs for maker in run["made_by"]]
    used = {key: " and ".join(sorted({maker[key] for maker in makers})) for key in makers[0]}
    commit = f" (commit {results.record.commit})" if results.record.commit else ""
    return (
        f"Made by diffusion-study {used['version']}{commit} with torch {used['torch']}, "
        f"on {used['device']} in {used['precision']}."
    )


def _scores(results: Results, arms: list[str]) -> str:
    judges = results.judges
    header = ["Arm", "Samples", *(f"Fréchet, {judge}" for judge in judges)]
    rows = [
        [
            results.label(arm),
            results.values(arm, "n")[0],
            *(Estimate.of(results.values(arm, "frechet", judge)).text() for judge in judges),
            *(
                f"{fmean(got):.3f}" if (got := results.values(arm, measure)) else ""
                for measure in SAMPLE_MEASURES
            ),
        ]
        for arm in arms
    ]
    floors = [f"{results.floor(arms[0], judge):.2f}" for judge in judges]
    rows.append(["floor", rows[0][1], *floors, *[""] * len(SAMPLE_MEASURES)])
    return table([*header, "KID", "Precision", "Recall", "Class imbalance"], rows)


def _likelihoods(results: Results) -> Iterable[str]:
    for measure, title in _LIKELIHOODS.items():
        gaps = {
            arm: (other, gap.text(3))
            for arm, (other, gap) in results.model_differences(measure).items()
        }
        rows = [
            [
                results.label(arm),
                Estimate.of(values).text(3),
                f"{fmean(results.model_values(arm, f'{measure}_error')):.3f}",
                *gaps.get(arm, ("", "")),
            ]
            for arm in results.arms
            if (values := results.model_values(arm, measure))
        ]
        if rows:
            yield "## Likelihood" if measure == "bits_per_dim" else "## Token bound"
            yield table(["Arm", title, "Standard error over images", "Against", "Difference"], rows)
            yield from _widening(len(gaps))


def _samplers(results: Results) -> Iterable[str]:
    if (sweep := sampler_table(results)).empty:
        return
    yield "## Samplers"
    for judge, rows in sweep.groupby("judge", sort=False):
        cells = rows.pivot_table(
            "frechet",
            ["arm", "sampler"],
            "evaluations",
            lambda seeds: Estimate.of(list(seeds)).text(),
            fill_value="",
            sort=False,
        ).reset_index()
        header = ["Arm", "Sampler", *(f"{count} evaluations" for count in cells.columns[2:])]
        yield f"Fréchet distance by {judge}:"
        yield table(header, cells.to_numpy().tolist())
    yield "![Distance against network evaluations](../plots/samplers.png)"
