import json
import re
from dataclasses import replace

import yaml

from diffusion.models import load_model
from diffusion.sources import Dataset
from tests.pipeline.test_experiments import stages_of


def test_a_schedule_is_fitted_once_and_without_the_held_out_images(study):
    ran = study.stages_run_by("exp", "run", "-S", "schedule=fitted")
    assert ran == stages_of("baseline", "candidate") | {"fit"}
    fits, report = (study / "data/fitted.json").read_bytes(), study / "metrics/report.md"
    line = re.search(r"```yaml\n(.*)\n```", report.read_text())[1]
    found = yaml.safe_load(line)["schedule"]
    assert found == json.loads(fits)["candidate"]["schedule"]
    assert load_model(study / "data/checkpoints/candidate-1.safetensors").settings.schedule == found
    assert (study / "plots/fit.png").exists()

    search = (study / "data/settings/fit.json").read_bytes()
    study.run("dvc", "exp", "run", "-S", line.replace(": ", "=", 1), "configure")
    job = json.loads((study / "data/settings/run-candidate.json").read_bytes())
    assert job["arm"]["schedule"] == found

    (study / "data/settings/fit.json").write_bytes(search)
    pilots = study.stored("scores.json")
    study.stage("fit")
    assert study.stored("scores.json") == pilots

    dataset = Dataset.load(study / "data/dataset.npz")
    replace(dataset, held_out_images=255 - dataset.held_out_images).save(study / "data/dataset.npz")
    study.stage("fit")
    assert len(study.stored("scores.json")) > len(pilots)
    assert (study / "data/fitted.json").read_bytes() == fits
