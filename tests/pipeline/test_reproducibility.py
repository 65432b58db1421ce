import filecmp
import json
import re
import shutil
from dataclasses import replace

import pytest
import yaml

from studies.rerun import rerun
from tests.helpers import ROOT
from tests.pipeline.study import TinyStudy
from tests.test_records import faults_of

STAGES = ["fetch", "features", "run@candidate", "collect", "report"]


def locked_stages(folder):
    return yaml.safe_load((folder / "dvc.lock").read_text())["stages"]


def files_under(path):
    if path.is_symlink():
        return [path]
    found = [path] if path.is_file() else path.rglob("*")
    return [file for file in found if file.is_file() and "__pycache__" not in file.parts]


def copy_files(source, names, target):
    for file in (file for name in names for file in files_under(source / name)):
        (target / file.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, target / file.relative_to(source), follow_symlinks=False)


@pytest.mark.parametrize("name", STAGES)
def test_a_stage_needs_only_what_it_declares_and_repeats_bit_for_bit(
    finished, warm, tmp_path, name
):
    stage = locked_stages(finished.folder)[name]
    # The job has digests of the images in place of a dependency on them.
    declared = [dep["path"] for dep in stage["deps"]] + ["digits.npz"] * (name == "fetch")
    copy_files(finished.folder, [*declared, "stages"], tmp_path)
    # It is read for the address of a cluster alone, on which no result depends.
    (tmp_path / "params.yaml").write_text("{seeds: [9], arms: {other: {T: 5}}}")
    TinyStudy(tmp_path, finished.site, warm).run(*stage["cmd"].split())
    for out in stage["outs"]:
        for file in files_under(finished / out["path"]):
            assert filecmp.cmp(file, tmp_path / file.relative_to(finished.folder), False), file


def test_force_retrains_and_one_core_gives_what_all_gave(study, finished):
    before = study.stored()
    study.cold.run("dvc", "repro", "--force")
    assert before.keys() == study.stored().keys() and not before.items() & study.stored().items()
    assert (study / "dvc.lock").read_bytes() == (finished / "dvc.lock").read_bytes()


def test_an_upgrade_reruns_what_it_changes(study, tmp_path):
    study = replace(study, site=shutil.copytree(study.site, tmp_path / "site"))
    tables = study.site / "diffusion/schedules/tables.py"
    tables.write_text(tables.read_text().replace("_boundaries", "_edges") + "# A comment.\n")
    assert not study.stale_stages()
    tables.write_text(tables.read_text().replace("(1 + offset) * math", "(1.001 + offset) * math"))
    assert study.stale_stages() == {"run@candidate", "collect", "report"}


def test_runs_in_two_precisions_are_never_compared(study):
    seal = study / "data/runs/candidate/1/train/seal.json"
    seal.write_text(seal.read_text().replace("float32", "bfloat16"))
    assert "in float32 and candidate on cpu in bfloat16" in study.stage("report", fails=True)


def test_a_follow_up_study_becomes_a_record(finished, warm, tmp_path, monkeypatch):
    follow_up = TinyStudy(tmp_path / "question", warm=warm)
    follow_up.folder.mkdir()
    shutil.copyfile(finished / "params.yaml", follow_up / "params.yaml")
    follow_up.set(data={"path": str(finished / "digits.npz")})
    for variable in ("PATH", "LOKY_MAX_CPU_COUNT"):
        monkeypatch.setenv(variable, follow_up.environment[variable])
    rerun(follow_up.folder, shutil.copytree(finished / ".scratch", tmp_path / "scratch"))
    assert {file.name for file in follow_up.folder.iterdir()} == {"params.yaml", "metrics", "plots"}
    assert follow_up.summary() == finished.summary() and (follow_up / "plots/samples.png").exists()
    assert not faults_of(follow_up.folder)


def test_an_install_from_git_makes_the_same_study(install, finished, tmp_path):
    source = TinyStudy(tmp_path / "source")
    names = TinyStudy(ROOT).run("git", "ls-files", "--cached", "--others", "--exclude-standard")
    copy_files(ROOT, [name for name in names.splitlines() if (ROOT / name).exists()], source.folder)
    source.run("git", "init")
    source.commit()
    study = install(f"git+{source.folder.as_uri()}", tmp_path)
    first = finished.run("git", "rev-list", "--max-parents=0", "HEAD").strip()
    assert study.run("git", "ls-tree", "HEAD") == finished.run("git", "ls-tree", first)
    assert "60,000 training and 10,000 held-out" in study.run("dvc", "repro", "fetch")


def stale_stages(source, clone):
    """What differs between the lock and the committed settings and results.

    A fresh clone has no runs, so those are checked within the lock: each stage must have read what
    the one before it wrote. The jobs of `fetch` and `report` follow the source, and are left out.
    """
    names = TinyStudy(source).run("git", "ls-files").splitlines()
    copy_files(source, [name for name in names if (source / name).exists()], clone.folder)
    stages = locked_stages(source)
    clone.run("git", "init")
    clone.stage("configure")
    stale = []
    for stage, changes in json.loads(clone.run("dvc", "status", "--json")).items():
        for change in changes:
            details = next(iter(change.values())) if isinstance(change, dict) else {"cmd": change}
            stale += [
                f"{stage}: {path} {state}"
                for path, state in details.items()
                if state not in ("deleted", "not in cache", "always changed")
                and not re.fullmatch(r"data/settings(/fetch.json|/report.json)?", path)
            ]
    written = {out["path"]: out["md5"] for stage in stages.values() for out in stage["outs"]}
    return stale + [
        f"{name}: read an older {dep['path']}"
        for name, stage in stages.items()
        for dep in stage.get("deps", ())
        if written.get(dep["path"], dep["md5"]) != dep["md5"]
    ]


def test_the_committed_lock_is_fresh(tmp_path, warm):
    clone = TinyStudy(tmp_path, warm=warm)
    assert not stale_stages(ROOT, clone), "run `make study`, and commit what it changes"
    assert len((ROOT / "dvc.lock").read_text().splitlines()) < 1000


def test_a_stale_lock_is_caught(study, tmp_path):
    (study / "metrics/summary.json").write_text("{}")
    study.set(arms={"baseline": {"schedule": "sigmoid"}, "candidate": {}})
    assert {
        "report: metrics/summary.json modified",
        "run@baseline: data/settings/run-baseline.json modified",
    } <= set(stale_stages(study.folder, replace(study, folder=tmp_path / "clone")))
