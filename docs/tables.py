"""Rewrite the docs' tables from the committed results: `python -m docs.tables`.

A table follows a comment such as `<!-- table: report studies/sde Verdict -->`, which names one of
the functions here and its arguments.
"""

import json
import re
from pathlib import Path
from typing import Any

from benchmarks.ratios import Entry, first_as_good, sampling_ratios
from diffusion.study.report.text import table

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "docs/findings.md", ROOT / "docs/performance.md"]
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


def whole_study() -> str:
    study = _benchmark("whole_study")
    lower = ", ".join(f"{ratio:.2f}× for {name}" for name, ratio in study["times_lower"].items())
    rows = [
        ["This project: 2 arms × 3 seeds, 1,024 samples each", f"{study['seconds']:.0f} s"],
        ["The peer: 2 arms × 1 seed, 256 samples each", f"{study['peer_seconds']:.0f} s"],
        ["Distance lower than the peer's", lower],
        ["Memory of the largest stage", f"{study['largest_stage_mb']:,.0f} MB"],
    ]
    return table(["The whole study", ""], rows)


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
    tables = report, speedups, runs, whole_study, peak, wide, kills
    makers: dict[str, Any] = {maker.__name__: maker for maker in tables}

    def rewritten(match: re.Match[str]) -> str:
        name, *arguments = match[1].split()
        return f"<!-- table: {match[1]} -->\n{makers[name](*arguments)}\n"

    return re.sub(r"<!-- table: (.*?) -->\n(?:\|.*\n)*", rewritten, text)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(refreshed(page.read_text("utf-8")), "utf-8")
