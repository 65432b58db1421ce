"""The verdict in words, and what to do about one that is undecided."""

from collections.abc import Iterator
from itertools import count, islice
from statistics import fmean

from diffusion.study.params import MAX_SEEDS
from diffusion.study.report.results import Results
from diffusion.study.report.text import change
from diffusion.study.report.verdicts import Verdict

_SEEDS_FOR_A_SPREAD = 6


def sentence(results: Results, verdict: Verdict) -> str:
    arm, other = results.label(verdict.arm), results.label(verdict.against)
    if verdict.winner:
        winner, loser = (arm, other) if verdict.winner == verdict.arm else (other, arm)
        finding = f"{winner} is better than {loser}"
    elif verdict.words == "equivalent":
        finding = f"{arm} and {other} are equivalent, within {results.margin:.0%}"
    elif verdict.words == "undecided":
        finding = f"It is undecided whether {arm} or {other} is better"
    else:
        finding = f"On {arm} and {other}, {verdict.words}"
    gap = f"from {verdict.against} to {verdict.arm}, the distance to real images changes by"
    return f"{finding}: {gap} {change(verdict.ratio)}."


def advice(results: Results, verdicts: list[Verdict]) -> Iterator[str]:
    for verdict in verdicts:
        if copier := verdict.copier:
            share = fmean(results.values(copier, "copied"))
            yield (
                f"{copier} leads {verdict.against if copier == verdict.arm else verdict.arm}, but "
                f"{share:.0%} of its samples copy training images, which could be why. "
                "Give it more images, or fewer training steps."
            )
    if single := [arm for arm, runs in results.record.runs.items() if len(runs) == 1]:
        if verdicts:
            yield (
                f"With one seed for {', '.join(single)}, training's luck is not covered, so there "
                f"is no interval. {_more_seeds(results, _SEEDS_FOR_A_SPREAD)}"
            )
    elif needed := max((verdict.ratio["seeds_needed"] or 0 for verdict in verdicts), default=0):
        yield (
            f"At the spread that was seen, {needed:,} seeds an arm would narrow each undecided "
            f"interval to within ±{results.margin:.0%}. {_more_seeds(results, needed)}"
        )


def _more_seeds(results: Results, needed: int) -> str:
    if not (study := results.record.study):
        return f"Give each arm {needed:,} sets, each from a model trained under another seed."
    if needed > MAX_SEEDS:
        return "That is beyond the limit, so raise sample.n, train.steps or equivalent_within."
    added = list(islice((n for n in count() if n not in study.seeds), needed - len(study.seeds)))
    seeds = ",".join(map(str, [*study.seeds, *added]))
    return (
        f"The command below adds {len(added) * len(results.trainings):,} trainings, and takes "
        f"about {len(added) / len(study.seeds):.1f} times as long as this study's runs did.\n\n"
        f"    dvc exp run -S 'seeds=[{seeds}]'"
    )
