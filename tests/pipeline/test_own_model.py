import shlex

import pytest
import yaml
from PIL import Image

from diffusion.cli import main
from tests.helpers import code_blocks


def test_the_guide_leads_from_a_config_to_a_verdict_and_an_export(study, monkeypatch):
    pytest.importorskip("diffusers")
    (config,), (commands,), (program,) = (
        code_blocks("docs/own-model.md", language) for language in ("yaml", "sh", "python")
    )
    repro, export = commands.splitlines()
    # The baseline keeps the runs that it has, which halves the time and mixes the styles.
    baseline = {"schedule": "linear", "target": "bounded_v", "network": {"style": "lean"}}
    study.set(**yaml.safe_load(config), arms={"baseline": baseline, "candidate": {}})
    assert "warning" not in study.run(*shlex.split(repro))
    report = (study / "metrics/report.md").read_text()
    assert study.summary()["difference"]["candidate"]["verdict"]
    assert "network.style: diffusers; " in report and export.split(" -o ")[0] in report

    # In this process, since each new one takes seconds to import diffusers.
    monkeypatch.chdir(study.folder)
    main(shlex.split(export)[1:])
    exec(program, {})
    with Image.open("drawn.png") as drawn:
        assert drawn.size == (12, 12) and len(drawn.getcolors()) > 10
