import os
import shlex
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
from filelock import FileLock

from tests.helpers import ROOT
from tests.pipeline import warm_python
from tests.pipeline.study import ENVIRONMENT, TWO_CORES, TinyStudy


@pytest.fixture(scope="session")
def install():
    def install(source, folder):
        """Install outside the checkout, and make a study with the installed command."""
        here, site = TinyStudy(folder), folder / "site"
        options = ["--no-deps", "--no-build-isolation", "--no-index", "--target", site]
        here.run(sys.executable, "-m", "pip", "install", *options, source)
        here.run(site / "bin/diffusion-study", "init", "my study", PYTHONPATH=str(site))
        return TinyStudy(folder / "my study", site)

    return install


@pytest.fixture(scope="session")
def finished(tmp_path_factory, mnist, install, warm):
    """A study from the built wheel, run once and shared by all the workers. Do not change it."""
    base = tmp_path_factory.getbasetemp()
    shared = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "finished"
    with FileLock(f"{shared}.lock"):
        if not shared.exists():
            shared.mkdir()
            TinyStudy(ROOT).run(
                sys.executable, "-m", "hatchling", "build", "-t=wheel", "-d", shared
            )
            study = install(next(shared.glob("*.whl")), shared)
            study.shrink(mnist)
            replace(study, warm=warm).run("dvc", "repro", **TWO_CORES)
            study.commit()
    return TinyStudy(shared / "my study", shared / "site")


@pytest.fixture(scope="session")
def warm():
    """A folder with the `python` of `warm_python`. Its path is short, as a socket's must be."""
    with tempfile.TemporaryDirectory() as folder:
        words = [sys.executable, "-P", warm_python.__file__, f"{folder}/socket"]
        (python := Path(folder, "python")).write_text(f'#!/bin/sh\nexec {shlex.join(words)} "$@"')
        python.chmod(0o700)
        with subprocess.Popen(words, env=ENVIRONMENT, stdout=subprocess.PIPE) as server:
            assert server.stdout.readline() == b"listening\n"
            yield Path(folder)
            server.kill()


@pytest.fixture
def study(finished, warm, tmp_path):
    return replace(finished, warm=warm).copy(tmp_path / "study")
