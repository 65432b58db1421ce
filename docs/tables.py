"""Rewrite the docs' tables from the committed results: `python -m docs.tables`.

A table follows a comment such as `<!-- table: report studies/sde Verdict -->`, which names one of
the functions here and its arguments.
"""

import json
import re
from pathlib import Path
from typing import Any

from benchmarks.ratios import Entry, first_as_good, sampling_ratios
from diffusion.study.report.text import number, table
from docs.excerpts import with_excerpts

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
_RACES = {"mnist": "MNIST", "fashion": "Fashion-MNIST", "avx2": "MNIST, AVX2 only"}


def report(study: str, *heading: str) -> str:
    """The first table under a heading of a study's report."""
    text = (ROOT / study / "metrics/report.md").read_text("utf-8")
    paragraphs = text.split(f"## {' '.join(heading)}\n")[1].split("\n\n")
    return next(part for part in map(str.strip, paragraphs) if part.startswith("|"))


def _benchmark(name: str) -> Any:
    return json.loads((ROOT / f"benchmarks/results/{name}.json").read_bytes())


def _ratio_cells(arm: Entry) -> dict[str, str]:
    cells = {
        key: f"{ratio:.1f}×" if ratio else "not reached" for key, ratio in arm["ratios"].items()
    }
    rounds = sampling_ratios(arm)
    return cells | {"rounds": f"{min(rounds):.1f} to {max(rounds):.1f}×"}


def speedups(*names: str) -> str:
    measures = {
        "sooner": "Sooner to the peer's quality",
        "sooner_than_solver": "The same, if the peer samples in 20 steps",
        "faster_sampling": "Faster sampling, per image and step",
        "rounds": "The same, from the worst round to the best",
        "lower_by_conv": "Lower distance after as long a training",
        "lower_by_dense": "The same, by the second judge",
    }
    races = {
        f"{_RACES[name]}, {schedule}": _ratio_cells(arm)
        for name in names
        for schedule, arm in _benchmark(name)["arms"].items()
    }
    rows = [
        [title, *(race.get(key, "not run") for race in races.values())]
        for key, title in measures.items()
    ]
    return table(["Against the peer", *races], rows)


def runs(name: str) -> str:
    race, rows = _benchmark(name), []
    figures = "training_seconds", "sampling_seconds", "conv", "dense", "precision", "recall"
    for schedule, arm in race["arms"].items():
        shown = {"peer": arm["peer"], "peer, 20-step solver": arm["peer_solver"]}
        ours = first_as_good(arm, arm["peer"]), arm["default"], arm.get("equal_time")
        shown |= {f"this project, {run['steps']:,} steps": run for run in ours if run}
        for label, run in shown.items():
            values = (f"{run[key]:.2f}" for key in (*figures, "nearest_training_image"))
            rows.append([f"{schedule}: {label}", *values])
    rows.append(["held-out images", *[""] * len(figures), f"{race['held_out_nearest']:.2f}"])
    header = ["Run", "Training, s", "Sampling, s", "By conv", "By dense", "Precision", "Recall"]
    return table([*header, "Nearest training image"], rows)


def against_release() -> str:
    found = _benchmark("against_release")
    seconds, distances = found["seconds"], found["distances"]

    def pair(title: str, theirs: float, ours: float, decimals: int = 0) -> list[str]:
        return [title, f"{theirs:,.{decimals}f}", f"{ours:,.{decimals}f}", f"{ours / theirs:.2f}"]

    rows = [
        pair("Each one's shipped study, in seconds", seconds["release"], seconds["main"]),
        *(
            pair(f"Its {arm}'s distance, at N = 1,024", distances["release"][arm], ours, 1)
            for arm, ours in distances["main"].items()
        ),
        pair(
            "The release's `params.yaml` with four seeds, in seconds",
            seconds["release_4_seeds"],
            seconds["same_params"],
        ),
        ["Of that, DVC, imports and the report", "", f"{found['overhead_seconds']:.0f}", ""],
    ]
    return table(["", "Release 0.1.0", "This version", "Ratio"], rows)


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


def peak(*names: str) -> str:
    rows = []
    for name in names:
        share = _benchmark(name)["share_of_peak"]
        reached = (f"{share[key]:.0%}" for key in ("training", "sampling"))
        rows.append([_RACES[name], f"{share['peak_gflops']:.0f}", *reached])
    return table(["Run", "Peak, GFLOP/s", "Training reaches", "Sampling reaches"], rows)


def wide() -> str:
    seconds = _benchmark("wide")["seconds"]
    return table(["Job", "Seconds"], [[job, f"{value:.2f}"] for job, value in seconds.items()])


def kills() -> str:
    outcome = _benchmark("kills")
    row = [sum(outcome["kills"].values()), len(outcome["kills"])]
    return table(
        ["Kills", "Stages hit", "Results"], [[*row, "same" if outcome["unchanged"] else "changed"]]
    )


def refreshed(text: str) -> str:
    tables = report, speedups, runs, against_release, seeds, examination, copying, peak, wide, kills
    makers: dict[str, Any] = {maker.__name__: maker for maker in (*tables, photographs)}

    def rewritten(match: re.Match[str]) -> str:
        name, *arguments = match[1].split()
        return f"<!-- table: {match[1]} -->\n{makers[name](*arguments)}\n"

    text = with_excerpts(text)
    return re.sub(r"<!-- table: (.*?) -->\n(?:\|.*\n)*", rewritten, text)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(refreshed(page.read_text("utf-8")), "utf-8")
