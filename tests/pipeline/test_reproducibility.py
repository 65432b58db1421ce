import filecmp
import hashlib
import json
import shutil
from pathlib import Path

import pytest
import yaml

from tests.helpers import ROOT
from tests.pipeline.study import TinyStudy

STAGES = ["configure", "fetch", "features", "report"]
STAGES += [f"{stage}@candidate-0" for stage in ("train", "sample", "frechet")]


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
def test_a_stage_needs_only_what_it_declares_and_repeats_bit_for_bit(finished, tmp_path, name):
    stage = locked_stages(finished.folder)[name]
    declared = [dep["path"] for dep in stage["deps"]] + list(stage.get("params", []))
    # The two markers keep Python from finding what is missing in the checkout instead.
    declared += ["diffusion/__init__.py", "stages/__init__.py"]
    copy_files(finished.folder, declared, tmp_path)
    if name == "configure":
        (tmp_path / "digits.npz").touch()  # Looked for, to give an early error, but not read.
    TinyStudy(tmp_path).run(*stage["cmd"].split())
    for out in stage["outs"]:
        for file in files_under(finished / out["path"]):
            assert filecmp.cmp(file, tmp_path / file.relative_to(finished.folder), False), file


def test_stages_side_by_side_give_the_serial_result(study, finished):
    for folder in (".dvc/cache", "data/checkpoints", "data/samples", "metrics"):
        shutil.rmtree(study / folder)
    study.stage("side_by_side", 2)
    assert study.summary() == finished.summary() and not study.stale_stages()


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


def stale_results(source, scratch, study=""):
    """What differs between the lock and the committed code, settings and results.

    A fresh clone has no checkpoints or samples, so those are checked within the lock: each
    stage must have read what the one before it wrote.
    """
    names = TinyStudy(source).run("git", "ls-files").splitlines()
    copy_files(source, [name for name in names if (source / name).exists()], scratch)
    TinyStudy(scratch).run("git", "init")
    clone = TinyStudy(scratch / study)
    clone.stage("configure")
    stale = []
    for stage, changes in json.loads(clone.run("dvc", "status", "--json")).items():
        for change in changes:
            details = next(iter(change.values())) if isinstance(change, dict) else {"cmd": change}
            stale += [
                f"{stage}: {path} {state}"
                for path, state in details.items()
                if not (path.startswith("data/") and state in ("deleted", "not in cache"))
            ]
    stages = locked_stages(source / study)
    written = {out["path"]: out["md5"] for stage in stages.values() for out in stage["outs"]}
    for folder in {str(Path(path).parent) for path in written}:
        inside = sorted(path for path in written if str(Path(path).parent) == folder)
        listing = [{"md5": written[path], "relpath": Path(path).name} for path in inside]
        written[folder] = hashlib.md5(json.dumps(listing).encode()).hexdigest() + ".dir"
    return stale + [
        f"{name}: read an older {dep['path']}"
        for name, stage in stages.items()
        for dep in stage["deps"]
        if written.get(dep["path"], dep["md5"]) != dep["md5"]
    ]


@pytest.mark.parametrize("study", ["", *(f"studies/{s.name}" for s in ROOT.glob("studies/*/"))])
def test_the_committed_results_are_fresh(tmp_path, study):
    assert not stale_results(ROOT, tmp_path, study), "rerun the study, and commit what it changes"


def test_stale_results_are_caught(study, tmp_path):
    with (study / "diffusion/plotting/style.py").open("a") as file:
        file.write("# Edited.\n")
    (study / "metrics/summary.json").write_text("{}")
    study.set(arms={"baseline": {"schedule": "sigmoid"}, "candidate": {}})
    study.run("dvc", "repro", "train@baseline-0")
    assert {
        "report: diffusion/plotting modified",
        "report: metrics/summary.json modified",
        "sample@baseline-0: read an older data/checkpoints/baseline-0.safetensors",
    } <= set(stale_results(study.folder, tmp_path / "clone"))
