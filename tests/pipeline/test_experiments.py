import io
import json

import numpy as np
import pandas as pd
from PIL import Image
from pytest import approx

from tests.helpers import ROOT, code_blocks


def stages_of(*arms):
    return {f"{stage}@{arm}-0" for stage in ("train", "sample", "frechet") for arm in arms}


def test_the_outputs_have_their_public_shape(finished):
    images = np.load(finished / "data/samples/candidate-0.npz")["images"]
    assert images.shape == (16, 12, 12, 1) and images.dtype == np.uint8
    assert list(finished.summary()["frechet"]) == ["baseline", "candidate", "floor"]
    assert "no verdict from one seed" in (finished / "metrics/report.md").read_text()
    assert {file.stem for file in (finished / "plots").glob("*.png")} == {
        *("schedules", "noising", "loss", "samples", "trajectories"),
        *("denoising", "scores", "classes", "editing"),
    }


def test_experiments_rerun_what_changed_and_can_be_compared(study):
    ran = study.stages_run_by("exp", "run", "--temp", "-n", "short", "-S", "T=100")
    assert ran == {"configure", "report", *stages_of("baseline", "candidate")}
    ran = study.stages_run_by("exp", "run", "-n", "other", "-S", "schedule=sigmoid")
    assert ran == {"configure", "report", *stages_of("candidate")}
    assert "candidate (sigmoid)" in (study / "metrics/report.md").read_text()

    diff = json.loads(study.run("dvc", "metrics", "diff", "--json", "short", "other"))
    change = diff["metrics/summary.json"]["frechet.candidate"]
    assert change["new"] == study.summary()["frechet"]["candidate"] != change["old"]
    plots = json.loads(study.run("dvc", "plots", "diff", "--json", "short", "other"))
    points = plots["data"]["plots/schedules.csv"][0]["content"]["data"]["values"]
    assert len({(point["rev"], point["arm"]) for point in points}) == 4


def test_more_samples_retrain_nothing(study):
    ran = study.stages_run_by("exp", "run", "-S", "sample.n=24")
    assert {stage.split("@")[0] for stage in ran} == {"configure", "sample", "frechet", "report"}
    assert study.summary()["samples"] == {"baseline": 24, "candidate": 24}


def test_added_arms_appear_and_a_twin_is_identical(study):
    added = ["+arms.twin.schedule=Linear", "+arms.sde.schedule=ve"]
    added += ["+arms.sde.score.likelihood_images=2", "+arms.twin.score.sampler_budgets=[3,30]"]
    ran = study.stages_run_by("exp", "run", *(f"--set-param={change}" for change in added))
    assert ran == {"configure", "report", *stages_of("twin", "sde")}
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
    assert len(sweep) == 7 * 2 * 2
    assert sweep["frechet"]["ancestral", 30, "conv"] == approx(summary["frechet"]["twin"], rel=1e-3)


def test_a_queued_sweep_runs(study):
    study.run("dvc", "exp", "run", "--queue", "-S", "arms.baseline.shift=0,1")
    study.run("dvc", "exp", "run", "--run-all")
    assert study.run("dvc", "queue", "status").count("Success") == 2
    table = pd.read_csv(io.StringIO(study.run("dvc", "exp", "show", "--csv")))
    assert table["frechet.baseline"].nunique() == 2 and table["frechet.candidate"].nunique() == 1


def test_a_typo_stops_the_run_in_one_line(study):
    output = study.run("dvc", "exp", "run", "-S", "+shedule=x", fails=True)
    assert "error: shedule: unknown key" in output
    assert "Traceback" not in output and "train@" not in output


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
    study.run("dvc", "repro", "configure")
    stale = study.stale_stages()
    assert {"train@mine-0", "train@candidate-0"} <= stale and "train@baseline-0" not in stale


def test_a_changed_image_is_noticed(study, rng):
    (study / "my photos").mkdir()
    for index, image in enumerate(rng.integers(0, 256, (500, 8, 8, 3), dtype=np.uint8)):
        Image.fromarray(image).save(study / f"my photos/{index}.png")
    study.set(data={"path": "my photos"})
    assert "400 training and 100 held-out images, 32×32×3" in study.run("dvc", "repro", "fetch")
    (study / "my photos/.DS_Store").write_text("litter")
    assert "fetch" not in study.stale_stages()
    Image.new("L", (9, 9)).save(study / "my photos/7.png")
    assert "fetch" in study.stale_stages()


def test_results_travel_through_a_remote(study, tmp_path):
    study.run("dvc", "remote", "add", "--default", "shelf", tmp_path / "shelf")
    study.commit()
    study.run("dvc", "push")
    study.run("git", "clone", ".", tmp_path / "clone")
    clone = type(study)(tmp_path / "clone")
    clone.run("dvc", "pull")
    assert not clone.stale_stages()
