"""A tiny study in a folder of its own, driven by the real `dvc` and `git`."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import yaml

from tests.helpers import TINY_NETWORK

ENVIRONMENT = os.environ | {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    **{f"GIT_{role}_NAME": "test" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "test@example.invalid" for role in ("AUTHOR", "COMMITTER")},
    # The tests already fill the cores, and each worker would import torch again.
    "LOKY_MAX_CPU_COUNT": "1",
}
TWO_CORES = {"LOKY_MAX_CPU_COUNT": "2"}
TINY = {
    "T": 30,
    "seeds": [0, 1],
    "data": {"name": "folder", "path": "digits.npz"},
    "network": TINY_NETWORK,
    "train": {"steps": 8, "batch_size": 9, "warmup_steps": 1},
    "features": {"steps": 5},
    "sample": {"n": 16},
    "compute": {"device": "cpu", "precision": "float32"},
}
# The `run` stage itself, but saving at every step and reporting each step that it takes.
EAGER = """
import runpy
from diffusion.training import trainer
trainer.SAVE_EVERY_SECONDS = 0
step = trainer.Trainer.step
trainer.Trainer.step = lambda self: (print("step", self.steps_done, flush=True), step(self))
runpy.run_module("stages.run", run_name="__main__", alter_sys=True)
"""


@dataclass(frozen=True)
class TinyStudy:
    """`site` holds the installed library that the study runs, and `warm` a quicker `python`."""

    folder: Path
    site: Path | None = None
    warm: Path | None = None

    @property
    def environment(self):
        found = {"PYTHONPATH": str(self.site)} if self.site else {}
        if self.warm:
            found["PATH"] = f"{self.warm}{os.pathsep}{ENVIRONMENT['PATH']}"
        return ENVIRONMENT | found

    @property
    def cold(self):
        """The same study, whose stages start in the real `python`."""
        return replace(self, warm=None)

    def __truediv__(self, name):
        return self.folder / name

    def run(self, *words, fails=False, **variables):
        result = subprocess.run(
            list(map(str, words)),
            cwd=self.folder,
            env=self.environment | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert bool(result.returncode) == fails, result.stdout
        return result.stdout

    def stage(self, name, *arguments, **options):
        return self.run("python", "-m", f"stages.{name}", *arguments, **options)

    def stages_run_by(self, *words):
        return set(re.findall(r"Running stage '(.*)'", self.run("dvc", *words)))

    def stale_stages(self):
        self.run("dvc", "repro", "configure")
        return set(json.loads(self.run("dvc", "status", "--json"))) - {"configure"}

    def stored(self, file="checkpoint.safetensors"):
        """When each such file in the store was written."""
        return {
            path: path.stat().st_mtime_ns for path in self.folder.glob(f".scratch/store/*/{file}")
        }

    def set(self, **changes):
        params = yaml.safe_load((self / "params.yaml").read_text())
        for key, value in changes.items():
            merges = isinstance(value, dict) and key != "arms"
            params[key] = params[key] | value if merges else value
        (self / "params.yaml").write_text(yaml.safe_dump(params, sort_keys=False))

    def summary(self):
        return json.loads((self / "metrics/summary.json").read_text())

    def commit(self):
        self.run("git", "add", "--all")
        self.run("git", "commit", "--message", "Results")

    def copy(self, folder):
        return replace(self, folder=shutil.copytree(self.folder, folder, symlinks=True))

    def shrink(self, mnist):
        images = mnist.train_images[:600, 2:26:2, 2:26:2]
        np.savez(self / "digits.npz", images=images, labels=mnist.train_labels[:600])
        self.set(**TINY)
