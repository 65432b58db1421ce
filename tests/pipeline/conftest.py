import os
import sys

import pytest
from filelock import FileLock

from tests.helpers import ROOT
from tests.pipeline.study import TWO_CORES, TinyStudy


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
def finished(tmp_path_factory, mnist, install):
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
            study.run("dvc", "repro", **TWO_CORES)
            study.commit()
    return TinyStudy(shared / "my study", shared / "site")


@pytest.fixture
def study(finished, tmp_path):
    return finished.copy(tmp_path / "study")
