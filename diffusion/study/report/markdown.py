"""The report that people read."""

from collections.abc import Collection, Iterable, Iterator
from itertools import groupby
from statistics import fmean

from diffusion.metrics.comparison import Interval
from diffusion.schedules import STATIC
from diffusion.study.report.answer import advice, sentence
from diffusion.study.report.results import Results
from diffusion.study.report.series import series_by_setting, series_name
from diffusion.study.report.setup import what_was_compared
from diffusion.study.report.style import drawable_names
from diffusion.study.report.tables import sampler_table
from diffusion.study.report.take_home import fitted_schedules, take_home
from diffusion.study.report.text import change, escaped, estimate, figure, number, table
from diffusion.study.report.verdicts import denoising_ratios, likelihood_ratios, verdicts

_MEASURES = {"kid": "KID", "precision": "Precision", "recall": "Recall", "copied": "Copied"}
_LIKELIHOODS = {
    "bits_per_dim": "Bound on bits per dimension",
    "nll_bound": "Bound on negative log-likelihood, in nats an image",
}
_CAPTIONS = {
    "ratios": "Each ratio with its interval, against the margin",
    "samples": "Each arm's samples",
    "by_class": "Samples of each class",
    "scores": "Each seed's distance",
    "fit": "The bands that were tried",
    "effort": "Where training spends its effort",
    "classes": "The share of each class",
    "nearest": "Samples above their nearest training images",
    "denoising": "Denoising error at each level of noise",
    "samplers": "Distance against network evaluations",
    "examination": "How each judge scores damaged images",
    "schedules": "The schedules",
    "noising": "One image, noised under each schedule",
    "trajectories": "From noise to image",
    "loss": "Training loss",
    "editing": "Editing and inpainting",
}


def write_report(results: Results, figures: Collection[str]) -> str:
    """`figures` names the figures that were drawn."""
    series = {series_name(key): f"Distance against {key}" for key in series_by_setting(results)}

    def shown(*names: str) -> list[str]:
        return [figure(name, (_CAPTIONS | series)[name]) for name in names if name in figures]

    sections = {
        "Verdict": list(_verdict(results, shown("ratios"))),
        "What was compared": list(what_was_compared(results)),
        "The fitted schedule": [*fitted_schedules(results), *shown("fit")],
        "Samples": shown("samples"),
        "Classes": [*_asked_classes(results), *shown("by_class")],
        "Scores": [*_scores(results), *shown("scores", *series)],
        "Class balance": [*_class_balance(results), *shown("classes")],
        "Copying": shown("nearest"),
        "Denoising": [*_denoising(results), *shown("denoising")],
        "Likelihood": list(_likelihood(results, "bits_per_dim")),
        "Token bound": list(_likelihood(results, "nll_bound")),
        "Samplers": [*_samplers(results), *shown("samplers")],
        "Judges": [*_judges(results), *shown("examination")],
        "Schedules": [
            *_schedules(results),
            *shown("schedules", "effort", "noising", "trajectories"),
        ],
        "Training and editing": shown("loss", "editing"),
        "Take it home": list(take_home(results)),
    }
    parts = (part for title, body in sections.items() if body for part in (f"## {title}", *body))
    return "\n\n".join(["# Report", *parts]) + "\n"


def _verdict(results: Results, figures: list[str]) -> Iterator[str]:
    found = verdicts(results)
    if found:
        bullet = "- " if len(found) > 1 else ""
        yield "\n".join(f"{bullet}**{sentence(results, verdict)}**" for verdict in found)
        yield from figures
        rows = [
            [
                *map(results.label, (verdict.arm, verdict.against)),
                *map(change, (verdict.ratio, *verdict.ratio["judges"].values())),
                f"**{verdict.words}**",
            ]
            for verdict in found
        ]
        by_judge = (f"By {judge}" for judge in results.voters)
        yield table(["Arm", "Against", "Change in distance", *by_judge, "Verdict"], rows)
        yield (
            "A lower distance is better. The change combines the judges that vote. In brackets are "
            f"95% intervals over seeds{', which all hold at once' if len(found) > 1 else ''}. Arms "
            f"are equivalent if the whole interval lies within {results.margin:.0%}."
        )
        yield from advice(results, found)
    if len(results.groups) > 1:
        yield (
            "Arms in different tables of scores differ in their reference images or number of "
            "samples, and are not ranked against each other."
        )
    elif not found:
        yield "One arm has nothing to be compared with."


def _scores(results: Results) -> Iterator[str]:
    judges = results.judges
    measures = {
        key: name for key, name in _MEASURES.items() if results.values(results.names[0], key)
    }
    yield (
        "The Fréchet distance is to held-out images, in each judge's features. The floor is what "
        "as many fresh real images score. Each ± is a 95% interval over seeds."
    )
    if measures:
        yield (
            f"KID, precision and recall are by {judges[0]}. The last column is the share of "
            "samples that copy a training image."
        )
    for arms in results.groups:
        rows = [
            [
                results.label(arm),
                f"{results.values(arm, 'n')[0]:,}",
                *(estimate(results.values(arm, "frechet", judge)) for judge in judges),
                *(estimate(results.values(arm, measure)) for measure in measures),
            ]
            for arm in arms
        ]
        floors = [number(results.floor(arms[0], judge)) for judge in judges]
        rows.append(["floor", rows[0][1], *floors, *[""] * len(measures)])
        distances = (f"Fréchet, {judge}" for judge in judges)
        yield table(["Arm", "Samples", *distances, *measures.values()], rows)


def _asked_classes(results: Results) -> Iterator[str]:
    judge = results.class_judge
    rows = [
        [results.label(arm), f"{results.arms[arm].sample.guidance:g}", f"{fmean(shares):.1%}"]
        for arm in results.names
        if (shares := results.values(arm, "asked_class", judge))
    ]
    if rows and judge:
        accuracy = results.record.judges[judge]["accuracy"]
        yield f"The judge {judge} names the right class of {accuracy:.1%} of real images."
        yield table(["Arm", "Guidance", "Samples seen as the class asked for"], rows)


def _class_balance(results: Results) -> Iterator[str]:
    if not (judge := results.class_judge):
        return
    yield (
        f"The distance by {judge} falls into two parts. The rest is what remains once the samples "
        "are reweighted to the real images' class shares. Imbalance is the share of samples that "
        "would have to change class."
    )
    rows = []
    for arm in results.names:
        measures = "frechet", "frechet_balanced", "class_imbalance"
        whole, rest, imbalance = (results.values(arm, measure, judge) for measure in measures)
        balance = [a - b for a, b in zip(whole, rest, strict=True)]
        rows.append([results.label(arm), *map(estimate, (whole, balance, rest, imbalance))])
    yield table(["Arm", "Distance", "From class balance", "The rest", "Imbalance"], rows)
    classes = results.values(results.names[0], "classes", judge)[0]
    shown = zip(drawable_names(classes), classes, strict=True)
    if key := [escaped(f"{short} is {name}") for short, name in shown if short != name]:
        yield f"In the figure, {'; '.join(key)}."


def _denoising(results: Results) -> Iterator[str]:
    if not (found := denoising_ratios(results)):
        return
    yield (
        "Every model denoises the same noisy held-out images, so these errors compare across arms "
        "as training losses do not. The sum is over log-SNR λ, with weights sigmoid(λ). A lower "
        "error need not mean better samples, and has no part in the verdict."
    )
    rows = [
        [
            *map(results.label, (arm, results.pairs[arm])),
            change(ratios.total),
            _stretches(ratios.log_snrs, map(_is_below_one, ratios.each)),
            _stretches(ratios.log_snrs, map(_is_above_one, ratios.each)),
        ]
        for arm, ratios in found.items()
    ]
    yield table(["Arm", "Against", "Change in summed error", "Lower at λ", "Higher at λ"], rows)


def _is_below_one(ratio: Interval) -> bool:
    return ratio["high"] is not None and ratio["high"] < 1


def _is_above_one(ratio: Interval) -> bool:
    return ratio["low"] is not None and ratio["low"] > 1


def _stretches(levels: list[int], flags: Iterable[bool]) -> str:
    """The flagged levels, as in "−3 to 2, 5"."""
    holds = dict(zip(levels, flags, strict=True))
    runs = [list(run) for held, run in groupby(levels, holds.get) if held]
    words = (f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return ", ".join(words).replace("-", "−") or "none"


def _likelihood(results: Results, measure: str) -> Iterator[str]:
    ratios = likelihood_ratios(results, measure)
    rows = [
        [
            results.label(arm),
            estimate(values),
            number(fmean(results.values(arm, f"{measure}_error"))),
            *((results.pairs[arm], change(ratios[arm])) if arm in ratios else ("", "")),
        ]
        for arm in results.names
        if (values := results.values(arm, measure))
    ]
    if rows:
        header = ["Arm", _LIKELIHOODS[measure], "Standard error over images", "Against", "Change"]
        yield table(header, rows)


def _samplers(results: Results) -> Iterator[str]:
    if (sweep := sampler_table(results)).empty:
        return
    for judge, rows in sweep.groupby("judge", sort=False):
        cells = rows.pivot_table(
            "frechet",
            ["arm", "sampler"],
            "evaluations",
            lambda seeds: estimate(list(seeds)),
            fill_value="",
            sort=False,
        ).reset_index()
        header = ["Arm", "Sampler", *(f"{count} evaluations" for count in cells.columns[2:])]
        yield f"Fréchet distance by {judge}:"
        yield table(header, cells.to_numpy().tolist())


def _judges(results: Results) -> Iterator[str]:
    outcomes = {name: got for name, got in results.record.judges.items() if "examination" in got}
    if not outcomes:
        return
    yield (
        "Before any arm was scored, each judge scored real images that were damaged on purpose. "
        "Only one that ranks the degrees of damage in order, well clear of the floor, has a vote."
    )
    rows = [
        [
            name,
            f"{got['features']:,}",
            "uses no labels" if got["accuracy"] is None else f"{got['accuracy']:.1%}",
            "yes" if got["votes"] else f"no: it {got['reason']}",
        ]
        for name, got in outcomes.items()
    ]
    yield table(["Judge", "Features", "Held-out accuracy", "Votes"], rows)
    for name in (name for name, got in outcomes.items() if got["labels_unlearnable"]):
        yield f"{name} could not learn the labels better than chance, so they are not used."


def _schedules(results: Results) -> Iterator[str]:
    rows = {}
    for name, curves in results.record.curves.items():
        figures = [*curves["alpha_bar_at"].values(), curves["static_share"]]
        rows[results.description(name)] = [f"{figure:.3f}" for figure in figures]
    if rows:
        times = (f"ᾱ at t/T = {t}" for t in curves["alpha_bar_at"])
        header = ["Schedule", *times, f"Share of steps with ᾱ < {STATIC}"]
        yield table(header, [[name, *figures] for name, figures in rows.items()])
