import json
from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from PIL import Image
from pytest import approx

from diffusion import __version__
from diffusion.models import load_model
from tests.helpers import ROOT, code_blocks
from tests.pipeline.study import EAGER


def stages_of(*arms):
    return {"configure", "collect", "report", *(f"run@{arm}" for arm in arms)}


def test_the_outputs_have_their_public_shape(finished):
    images = np.load(finished / "data/samples/candidate-0.npz")["images"]
    assert images.shape == (16, 12, 12, 1) and images.dtype == np.uint8
    assert list(finished.summary()["frechet"]) == ["baseline", "candidate", "floor"]
    made_by = f"diffusion-study {__version__} with torch {torch.__version__}, on cpu in float32"
    assert made_by in (finished / "metrics/report.md").read_text()
    assert not (finished / "diffusion").exists()
    assert {file.stem for file in (finished / "plots").glob("*.png")} == {
        *("schedules", "noising", "loss", "samples", "trajectories"),
        *("denoising", "scores", "classes", "editing", "ratios", "examination", "nearest"),
        "effort",
    }


def test_experiments_rerun_what_changed_and_can_be_compared(study):
    study.run("git", "rm", "--cached", "digits.npz")
    (study / ".git/info/exclude").write_text("digits.npz")
    study.commit()
    ran = study.stages_run_by("exp", "run", "--temp", "-n", "short", "-S", "T=100")
    assert ran == stages_of("baseline", "candidate")
    ran = study.stages_run_by("exp", "run", "-n", "other", "-S", "schedule=sigmoid")
    assert ran == stages_of("candidate")
    assert "candidate (sigmoid)" in (study / "metrics/report.md").read_text()

    diff = json.loads(study.run("dvc", "metrics", "diff", "--json", "short", "other"))
    change = diff["metrics/summary.json"]["frechet.candidate"]
    assert change["new"] == study.summary()["frechet"]["candidate"] != change["old"]
    plots = json.loads(study.run("dvc", "plots", "diff", "--json", "short", "other"))
    points = plots["data"]["plots/schedules.csv"][0]["content"]["data"]["values"]
    assert len({(point["rev"], point["arm"]) for point in points}) == 4
    assert "candidate (sigmoid)" in {point["label"] for point in points}

    (command,) = (line for line in code_blocks("docs/experiments.md", "sh") if "exp show" in line)
    table = study.run("sh", "-ec", command, COLUMNS="200")
    assert max(map(len, table.splitlines())) <= 120
    assert "sigmoid" in table and study.summary()["difference"]["candidate"]["verdict"] in table


def test_only_new_seeds_are_trained_and_nothing_of_the_users_is_deleted(study):
    """The added arm shares a training. Its single step draws a blur, and so gives a verdict."""
    folders = "plots", "metrics", "data/samples", "data/features", "data/settings"
    mine = [study / folder / "my notes.txt" for folder in folders] + [study / "plots/budget.png"]
    mine.append(study / "data/checkpoints/candidate-0 copy.safetensors")
    for file in mine:
        file.write_text("mine")
    before, arms = study.stored(), {"baseline": {"schedule": "linear"}, "candidate": {}}
    study.set(
        seeds=[1, 2, 3, 4, 5], sample={"n": 24}, arms=arms | {"blur": {"sample": {"steps": 1}}}
    )
    study.set(against={"blur": "candidate"}, features={"judges": ["conv", "published"]})
    assert "candidate (cosine) is better than blur (cosine): " in study.run("dvc", "exp", "run")
    assert before.items() < study.stored().items() and len(study.stored()) == 12
    summary = study.summary()
    assert summary["samples"] == {"baseline": 24, "candidate": 24, "blur": 24}
    assert summary["difference"]["blur"]["verdict"] == "candidate is better"
    assert summary["frechet_published"]["blur"] > summary["frechet_published"]["floor"]
    assert {file.read_text() for file in mine} == {"mine"}
    assert not (study / "data/samples/candidate-0.npz").exists()


def test_a_plugins_data_files_are_read_and_watched(study):
    (study / "plugins/table.py").write_text(
        "from pathlib import Path\n"
        "from diffusion.schedules import register_schedule\n"
        "first = float(Path(__file__).with_name('first.txt').read_text())\n"
        "rest = float(Path('rest.txt').read_text())\n"
        "register_schedule('table')(lambda T: [first] + [rest] * (T - 1))\n"
    )
    study.set(schedule="table", seeds=[0])
    jobs = set()
    for first, rest in (("0.1", "0.3"), ("0.2", "0.3"), ("0.2", "0.3001")):
        (study / "plugins/first.txt").write_text(first)
        (study / "rest.txt").write_text(rest)
        study.stage("configure")
        jobs.add((study / "data/settings/run-candidate.json").read_bytes())
    assert len(jobs) == 3
    study.stage("run", "candidate")
    assert (
        load_model(study / "data/runs/candidate/0/train/checkpoint.safetensors").schedule.betas[1]
        == 0.3001
    )


def test_added_arms_appear_and_a_twin_is_identical(study):
    added = ["+arms.twin.schedule=Linear", "+arms.sde.schedule=ve"]
    added += ["+arms.sde.score.likelihood_images=2", "+arms.twin.score.sampler_budgets=[3,30]"]
    ran = study.stages_run_by("exp", "run", *(f"--set-param={change}" for change in added))
    assert ran == stages_of("twin", "sde") and len(study.stored()) == 6
    summary = study.summary()
    assert summary["frechet"]["twin"] == summary["frechet"]["baseline"] != summary["frechet"]["sde"]
    assert 0 < summary["bits_per_dim"]["sde"] < 12
    for file in ("checkpoints/{}-0.safetensors", "samples/{}-0.npz"):
        twin, baseline = (study / f"data/{file.format(arm)}" for arm in ("twin", "baseline"))
        assert twin.read_bytes() == baseline.read_bytes()
    for name in ("scores", "schedules", "loss", "denoising"):
        arms = set(pd.read_csv(study / f"plots/{name}.csv")["arm"])
        assert arms == {"baseline", "candidate", "twin", "sde"}
    sweep = pd.read_csv(study / "plots/samplers.csv", index_col=["sampler", "evaluations", "judge"])
    assert len(sweep) == 7 * 2 * 2 * 2
    full = sweep["frechet"].sort_index()["dpmpp_2m_sde", 30, "conv"]
    assert full.mean() == approx(summary["frechet"]["twin"], rel=1e-3)


def test_a_queued_experiment_runs_on_images_outside_the_study(study):
    (study / "digits.npz").rename(study / "../digits.npz")
    study.set(data={"path": "../digits.npz"})
    study.commit()
    before = study.stored()
    study.run("dvc", "exp", "run", "--queue", "-S", "arms.baseline.shift=1", "run@baseline")
    study.run("dvc", "exp", "run", "--run-all")
    assert study.run("dvc", "queue", "status").count("Success") == 1
    assert len(study.stored()) == len(before) + 2


def test_without_a_judge_that_passes_nothing_is_trained(study):
    (study / "plugins/brightness.py").write_text(
        "from diffusion.metrics import register_judge\n"
        "register_judge('brightness')(lambda size, channels: lambda x: x.mean((2, 3)))\n"
    )
    study.set(features={"judges": ["brightness"]}, seeds=[7])
    output = study.run("dvc", "repro", fails=True)
    assert "error: no judge passed its examination" in output and "shuffled patches" in output
    assert "run@" not in output


def test_a_typo_stops_the_run_in_one_line(study):
    output = study.run("dvc", "exp", "run", "-S", "+shedule=x", fails=True)
    assert "error: shedule: unknown key" in output
    assert "Traceback" not in output and "run@" not in output


def test_the_guide_to_a_process_of_ones_own(study):
    """Follows docs/extending.md word for word."""
    process, schedule = code_blocks("docs/extending.md", "python")
    assert process == (ROOT / "plugins/dropout.py").read_text("utf-8")
    (study / "plugins/dropout.py").write_text(process, "utf-8")
    (study / "plugins/quadratic.py").write_text(schedule, "utf-8")
    for commands in code_blocks("docs/extending.md", "sh"):
        study.run("sh", "-ec", commands)
    summary = study.summary()
    assert 0 < summary["nll_bound"]["mine"] < 144 and list(summary["own_floor"]) == ["mine"]
    assert "mine" not in summary["difference"]
    assert "candidate (quadratic)" in (study / "metrics/report.md").read_text()

    (study / "plugins/dropout.py").write_text(process + "# Edited.\n", "utf-8")
    stale = study.stale_stages()
    assert {"run@mine", "run@candidate"} <= stale and "run@baseline" not in stale


def test_a_changed_image_is_noticed(study, rng):
    (study / "my photos").mkdir()
    for index, image in enumerate(rng.integers(0, 256, (500, 8, 8, 3), dtype=np.uint8)):
        Image.fromarray(image).save(study / f"my photos/{index}.png")
    study.set(data={"path": "my photos"})
    assert "400 training and 100 held-out images, of 32×32" in study.run("dvc", "repro", "fetch")
    (study / "my photos/.DS_Store").write_text("litter")
    assert "fetch" not in study.stale_stages()
    Image.new("L", (9, 9)).save(study / "my photos/7.png")
    assert "fetch" in study.stale_stages()


def test_results_travel_through_a_remote(study, tmp_path):
    study.run("dvc", "remote", "add", "--default", "shelf", tmp_path / "shelf")
    study.commit()
    study.run("dvc", "push")
    study.run("git", "clone", ".", tmp_path / "clone")
    clone = replace(study, folder=tmp_path / "clone")
    clone.run("dvc", "pull")
    assert not clone.stale_stages() and (clone / "data/samples/baseline-1.npz").exists()

    # The clone's store is empty, and the pulled checkpoints serve all the same.
    clone.set(sample={"n": 20})
    clone.stage("configure")
    assert "step" not in clone.run("python", "-c", EAGER, "baseline")
