"""Where a study keeps its files, relative to its folder."""

from dataclasses import dataclass
from pathlib import Path

DATASET = Path("data/dataset.npz")
FEATURES = Path("data/features")
ACCURACIES = FEATURES / "accuracies.json"
SCRATCH = Path(".scratch")


def judge_file(name: str) -> Path:
    return FEATURES / f"{name}.safetensors"


@dataclass(frozen=True)
class Run:
    """One arm under one seed."""

    arm: str
    seed: int

    def __str__(self) -> str:
        return f"{self.arm}-{self.seed}"

    @property
    def checkpoint(self) -> Path:
        return Path(f"data/checkpoints/{self}.safetensors")

    @property
    def log(self) -> Path:
        return Path(f"data/logs/{self}.csv")

    @property
    def samples(self) -> Path:
        return Path(f"data/samples/{self}.npz")

    @property
    def scores(self) -> Path:
        return Path(f"data/scores/{self}.json")
