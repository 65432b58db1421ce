"""Studies to time, and a `dvc repro` that says when each stage begins."""

import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from diffusion.study.new_study import create_study

RELEASE = "b82cbf0"


def clone(commit: str, folder: Path) -> Path:
    subprocess.run(["git", "clone", "--quiet", ".", folder], check=True)
    subprocess.run(["git", "checkout", "--quiet", commit], cwd=folder, check=True)
    return folder


def set_params(folder: Path, changes: dict[str, Any]) -> None:
    params = yaml.safe_load((folder / "params.yaml").read_bytes()) | changes
    (folder / "params.yaml").write_text(yaml.safe_dump(params, sort_keys=False))


def new_study(folder: Path, changes: dict[str, Any]) -> Path:
    create_study(folder)
    set_params(folder, changes)
    return folder


@contextmanager
def reproducing(folder: Path) -> Iterator[tuple[int, Iterator[str]]]:
    """Yield the process group of a `dvc repro`, and the names of its stages as they begin."""
    with subprocess.Popen(
        ["dvc", "repro"],
        cwd=folder,
        env=os.environ | {"PYTHONUNBUFFERED": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        start_new_session=True,
    ) as run:
        lines = run.stdout or ()
        yield run.pid, (line.split("'")[1] for line in lines if line.startswith("Running stage"))
    if run.returncode > 0:
        raise RuntimeError(f"`dvc repro` failed in {folder}")


def stage_seconds(folder: Path) -> dict[str, float]:
    """They sum to the whole time of `dvc repro`, whose own start is counted under `start`."""
    began = {"start": time.monotonic()}
    with reproducing(folder) as (_, stages):
        for stage in stages:
            began[stage] = time.monotonic()
    ended = [*list(began.values())[1:], time.monotonic()]
    return {stage: end - began[stage] for stage, end in zip(began, ended, strict=True)}
