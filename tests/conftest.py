import os

# Two workers share two cores, and tiny networks gain nothing from threads.
os.environ["OMP_NUM_THREADS"] = "1"

import numpy as np
import pytest
import torch

from diffusion.core.hardware import Hardware
from diffusion.settings import DataSettings
from diffusion.sources import load_dataset
from tests.helpers import ROOT


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker takes the library's tests, while the other builds the pipeline tests' study."""
    for item in items:
        if item.path.parent.name != "pipeline":
            item.add_marker(pytest.mark.xdist_group("library"))


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def mnist(tmp_path_factory):
    return load_dataset(
        DataSettings(path=str(ROOT / "data/mnist")), tmp_path_factory.mktemp("none")
    )


@pytest.fixture
def cpu():
    return Hardware(torch.device("cpu"), torch.float32)


@pytest.fixture
def rng():
    return np.random.default_rng(0)
