"""The committed results are those that today's code and settings would give."""

import json

import numpy as np
import pytest

from diffusion.cli import main
from diffusion.metrics import compare_arms
from diffusion.schedules import SCHEDULES, tables
from diffusion.study import behaviour, layout
from diffusion.study.params import read_params
from diffusion.study.record import Record
from diffusion.study.report.markdown import write_report
from diffusion.study.report.results import Results
from diffusion.study.report.summary import summarise
from tests.helpers import ROOT

FOLDERS = [ROOT, *sorted(file.parent for file in ROOT.glob("studies/*/params.yaml"))]


def faults_of(folder):
    record, study = Record.load(folder / layout.RECORD), read_params(folder / layout.PARAMS)
    results, seen = Results(record), behaviour.settled(behaviour.observe(study), record.behaviour)
    figures = {file.stem for file in folder.glob("plots/*.png")}
    same = {
        "the settings": study == record.study,
        "the summary": summarise(results)
        == json.loads((folder / "metrics/summary.json").read_bytes()),
        "the report": write_report(results, figures)
        == (folder / "metrics/report.md").read_text("utf-8"),
        **{owner: seen[owner] == record.behaviour.get(owner) for owner in seen},
    }
    return [what for what in same if not same[what]]


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_the_record_is_fresh(folder):
    command = "make study" if folder == ROOT else f"make studies STUDIES={folder.name}"
    faults = faults_of(folder)
    assert not faults, f"{', '.join(faults)} changed: run `{command}`"
    assert "&" not in (folder / layout.PARAMS).read_text("utf-8")
    assert folder == ROOT or Record.load(folder / layout.RECORD).commit


def test_a_changed_formula_is_caught(monkeypatch):
    monkeypatch.setitem(SCHEDULES._entries, "cosine", lambda T: tables.cosine_betas(T) * 0.9999)
    assert faults_of(ROOT) == ["candidate"]


def test_a_change_of_rounding_passes():
    recorded = Record.load(ROOT / layout.RECORD).behaviour

    def scaled(name, factor):
        arm = recorded["baseline"]
        return recorded | {"baseline": arm | {name: [factor * x for x in arm[name]]}}

    assert behaviour.settled(scaled("weights", 1 + 1e-5), recorded) == recorded
    assert behaviour.settled(scaled("weights", 1.01), recorded) != recorded


def test_statistics_and_charts_are_redone_from_the_record_alone(tmp_path):
    folder = ROOT / "studies/samplers"
    Record.load(folder / layout.RECORD).save(tmp_path / layout.RECORD)
    main(["report", str(tmp_path), "-o", str(tmp_path / "again"), "--pdf"])
    assert (tmp_path / "again/plots/ratios.pdf").read_bytes().startswith(b"%PDF")
    ours, committed = (each / "plots/scores.csv" for each in (tmp_path / "again", folder))
    assert ours.read_bytes() == committed.read_bytes()
    assert (tmp_path / "again/plots/scores.png").stat().st_size > 10_000


def test_real_runs_that_differ_only_in_their_seeds_are_not_told_apart():
    results = Results(Record.load(ROOT / layout.RECORD))
    for arm in results.names:
        runs = np.transpose([results.values(arm, "frechet", judge) for judge in results.voters])
        found = compare_arms(dict(zip("ab", np.array_split(runs, 2), strict=True)), paired=False)
        assert found["b"]["verdict"] in ("equivalent", "undecided")
