"""Rewrite the docs' tables from the committed results: `python -m docs.tables`.

A table follows a comment such as `<!-- table: report studies/sde Verdict -->`, which names one of
the functions here and its arguments.
"""

import json
import re
from pathlib import Path
from statistics import stdev
from typing import Any

from benchmarks.ratios import first_as_good, ratios, seconds_to_verdict, seeds_needed
from diffusion.study.report.text import number, table
from docs.excerpts import with_excerpts

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def report(study: str, *heading: str) -> str:
    """The first table under a heading of a study's report."""
    text = (ROOT / study / "metrics/report.md").read_text("utf-8")
    paragraphs = text.split(f"## {' '.join(heading)}\n")[1].split("\n\n")
    return next(part for part in map(str.strip, paragraphs) if part.startswith("|"))


def _benchmark(name: str) -> Any:
    return json.loads((ROOT / f"benchmarks/results/{name}.json").read_bytes())


def speedups() -> str:
    digits, photographs = (ratios(_benchmark(name)) for name in ("mnist", "cifar"))
    measures = {
        "sooner": "Sooner to the peer's quality",
        "sooner_than_solver": "The same, if the peer samples in 20 steps",
        "faster_sampling": "Faster sampling, per image and step",
        "lower": "Lower distance after as long a training",
        "lower_by_second_judge": "The same, by the second judge",
    }

    def cell(race: dict[str, float | None], key: str) -> str:
        if key not in race:
            return ""
        return f"{race[key]:.1f}×" if race[key] else "not reached"

    rows = [[title, cell(digits, key), cell(photographs, key)] for key, title in measures.items()]
    return table(["Against the peer", "MNIST", "CIFAR-10"], rows)


def runs(name: str) -> str:
    race = _benchmark(name)
    shown = {
        "Peer": race.get("peer"),
        "Peer, 20-step solver": race["peer_solver"],
        "This project, shortest as good": first_as_good(
            race, race.get("peer", race["peer_solver"])
        ),
        "This project, as long a training": race.get("equal_time"),
    }
    figures = "training_seconds", "sampling_seconds", *race["judges"], "precision", "recall"
    rows = [
        [
            label,
            *(f"{run[key]:,}" for key in ("steps", "n")),
            *(number(run[key]) for key in figures),
            f"{run['copied']:.1%}",
        ]
        for label, run in shown.items()
        if run
    ]
    header = ["Run", "Steps", "Samples", "Training, s", "Sampling, s"]
    judges = (f"By {judge}" for judge in race["judges"])
    return table([*header, *judges, "Precision", "Recall", "Copied"], rows)


def verdicts() -> str:
    titles = {"release": "Release 0.1.0", "shipped": "The shipped study", "quick": "Quick recipe"}
    measured = {title: _benchmark(f"verdict/{name}") for name, title in titles.items()}
    rows = [
        [
            title,
            f"{stdev(each['log_ratios']):.3f}",
            seeds_needed(each["log_ratios"]),
            f"{each['seconds_per_seed']:,.0f}",
            f"{seconds_to_verdict(each):,.0f}",
            f"{seconds_to_verdict(measured[titles['release']]) / seconds_to_verdict(each):.1f}×",
        ]
        for title, each in measured.items()
    ]
    header = ["Study", "Spread", "Seeds needed", "Seconds a seed", "Seconds in all", "Sooner"]
    return table(header, rows)


def seeds() -> str:
    seconds = _benchmark("seeds")["seconds"]
    return table(["Seeds", *seconds], [["Seconds", *(f"{x:.0f}" for x in seconds.values())]])


def examination() -> str:
    rows = []
    for judge in _benchmark("examination")["judges"]:
        damages, floor = judge["examination"]["damages"], judge["examination"]["floor"]
        added = (
            found["distances"][-1 if name == "dropped modes" else 0]
            for name, found in damages.items()
        )
        rows.append(
            [
                judge["data"] + ("" if judge["labels"] else ", no labels"),
                f"`{judge['judge']}`",
                "" if judge["accuracy"] is None else f"{judge['accuracy']:.1%}",
                *(number(distance / floor) for distance in added),
                "yes" if judge["votes"] else "no",
                f"{judge['cpu_seconds']:.0f}",
            ]
        )
    header = ["Data", "Judge", "Accuracy", *map(str.capitalize, damages), "Votes", "Seconds"]
    return table(header, rows)


def copying() -> str:
    rows = [
        [
            f"{run['images']:,}",
            f"`{run['max_epochs'] or 'null'}`",
            run["steps"],
            f"{run['copied']:.0%}",
        ]
        for run in _benchmark("copying")["runs"]
    ]
    return table(["Training images", "`train.max_epochs`", "Steps", "Copied"], rows)


def photographs() -> str:
    found = _benchmark("photographs")
    rows = [
        [
            name.capitalize(),
            *(", ".join(f"{x:.1f}" for x in seeds) for seeds in distances.values()),
            f"{1000 * found['step_seconds'][name]:.0f}",
        ]
        for name, distances in found["distances"].items()
    ]
    rows.append(["Real images", f"{found['floor']:.1f}", "", ""])
    return table(["Recipe", "By the solver, for each seed", "By the full loop", "ms a step"], rows)


def refreshed(text: str) -> str:
    tables = report, speedups, runs, verdicts, seeds, examination, copying, photographs
    makers: dict[str, Any] = {maker.__name__: maker for maker in tables}

    def rewritten(match: re.Match[str]) -> str:
        name, *arguments = match[1].split()
        return f"<!-- table: {match[1]} -->\n{makers[name](*arguments)}\n"

    text = with_excerpts(text)
    return re.sub(r"<!-- table: (.*?) -->\n(?:\|.*\n)*", rewritten, text)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(refreshed(page.read_text("utf-8")), "utf-8")
