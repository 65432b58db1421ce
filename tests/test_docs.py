"""The docs' examples run, and their figures are those of the committed results."""

import re
import runpy
import sys

import pytest
import yaml

from diffusion.study.params import Study
from docs.tables import PAGES, refreshed
from tests.helpers import ROOT, code_blocks


@pytest.mark.parametrize(
    "page", ["equations", "python", "schedules-and-samplers", "tokens", "verdict"]
)
def test_the_python_examples_run(page, tmp_path, monkeypatch):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/mnist").symlink_to(ROOT / "data/mnist")
    monkeypatch.chdir(tmp_path)
    examples = "".join(code_blocks(f"docs/{page}.md", "python"))
    assert "assert " in examples
    exec(compile(examples, page, "exec"), {"__name__": "example"})


def test_the_character_example_learns_its_text(tmp_path, monkeypatch, capsys):
    text = "the quick brown fox jumps over a lazy dog. " * 20
    (tmp_path / "text").write_text(text)
    monkeypatch.setattr(sys, "argv", ["characters.py", str(tmp_path / "text"), "--steps=180"])
    runpy.run_path(str(ROOT / "examples/characters.py"), run_name="__main__")
    lines = capsys.readouterr().out.splitlines()
    stretches = [line[start : start + 4] in text for line in lines for start in range(44)]
    assert len(lines) == 8 and sum(stretches) > 0.7 * len(stretches)


def test_the_settings_page_gives_every_key_and_its_default():
    rows = re.findall(r"^\| `(\S+)` \| `(.*?)` \|", (ROOT / "docs/settings.md").read_text(), re.M)
    defaults = {}
    for key, value in Study(seeds=[0, 1, 2], arms={"a": {}}).model_dump(mode="json").items():
        is_section = isinstance(value, dict) and value
        defaults |= {f"{key}.{k}": v for k, v in value.items()} if is_section else {key: value}
    del defaults["arms.a"]
    assert {key: yaml.safe_load(value) for key, value in rows if key != "arms"} == defaults


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_tables_are_those_of_the_results(page):
    text = page.read_text("utf-8")
    assert refreshed(text) == text, "run `python -m docs.tables`"


def test_the_findings_show_every_study():
    shown = re.findall(
        r"<!-- table: report studies/(\w+) ", (ROOT / "docs/findings.md").read_text("utf-8")
    )
    assert set(shown) == {file.parent.name for file in ROOT.glob("studies/*/params.yaml")}


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            if anchor:
                headings = re.findall(r"^#+ (.*?)\??$", target.read_text("utf-8"), re.M)
                assert anchor in [h.lower().replace(" ", "-") for h in headings], (page, anchor)
