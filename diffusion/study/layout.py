"""Where a study keeps its files."""

import os
from dataclasses import dataclass
from pathlib import Path

from diffusion.settings import ComputeSettings, DataSettings, JudgeSettings

PARAMS = Path("params.yaml")
PLUGINS = Path("plugins")
JOBS = Path("data/settings")
DATASET = Path("data/dataset.npz")
JUDGES = Path("data/features")
FITS = Path("data/fitted.json")
RUNS = Path("data/runs")
COLLECTED = Path("data/collected.json")
RECORD = Path("metrics/record.json")
SCRATCH = Path(".scratch")

CHECKPOINT, LOG, SAMPLES = "checkpoint.safetensors", "log.csv", "samples.npz"
SCORES, GALLERY = "scores.json", "gallery.npz"

HOME_VARIABLES = "DVC_EXP_NAME", "DVC_ROOT"
"""All that `home` reads from the environment."""


def home() -> Path:
    """The user's own folder, also while `dvc exp run --temp` or a queue works in a copy of it."""
    here = Path.cwd()
    if "DVC_EXP_NAME" not in os.environ:
        return here
    root = next(folder for folder in (here, *here.parents) if (folder / ".dvc").is_dir())
    return Path(os.environ["DVC_ROOT"], here.relative_to(root))


def at_home(path: str | Path) -> Path:
    """A path from params.yaml, read from `home`, since DVC's copy lacks the files git ignores."""
    return home() / os.path.expanduser(path)  # noqa: PTH111 (pathlib's fails on a file named ~x)


def located(data: DataSettings) -> DataSettings:
    return data.model_copy(update={"path": str(at_home(data.path))})


def judge_folder(judge: JudgeSettings) -> Path | None:
    """Where a pretrained judge's model is, if it is not on the hub."""
    model = judge.options.get("model")
    return at_home(model) if isinstance(model, str) and model and at_home(model).is_dir() else None


def downloads() -> Path:
    return at_home(SCRATCH / "downloads")


def store(compute: ComputeSettings) -> Path:
    return at_home(compute.reuse or SCRATCH) / "store"


@dataclass(frozen=True)
class Run:
    """One arm under one seed."""

    arm: str
    seed: int

    def __str__(self) -> str:
        return f"{self.arm}-{self.seed}"

    def folder(self, step: str) -> Path:
        return RUNS / self.arm / str(self.seed) / step

    @property
    def checkpoint(self) -> Path:
        return self.folder("train") / CHECKPOINT

    @property
    def log(self) -> Path:
        return self.folder("train") / LOG

    @property
    def samples(self) -> Path:
        return self.folder("sample") / SAMPLES

    @property
    def scores(self) -> Path:
        return self.folder("score") / SCORES

    @property
    def gallery(self) -> Path:
        return self.folder("illustrate") / GALLERY

    def public_files(self) -> dict[Path, Path]:
        """The names that users know, each with the file that it is a copy of."""
        files = {
            "checkpoints": self.checkpoint,
            "logs": self.log,
            "samples": self.samples,
            "scores": self.scores,
        }
        return {Path("data", kind, f"{self}{file.suffix}"): file for kind, file in files.items()}
