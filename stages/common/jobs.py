"""The settings that `configure` writes for each later stage."""

from pathlib import Path
from typing import ClassVar, Self

from diffusion.core.files import write_bytes, write_json
from diffusion.core.hardware import Hardware, choose_hardware
from diffusion.settings import (
    DataSettings,
    FeatureSettings,
    ModelSettings,
    SampleSettings,
    Section,
    TrainSettings,
)
from diffusion.study.params import Study
from diffusion.study.plugins import load_plugins


class Job(Section):
    """A folder of settings, with copies of the plugins if they are used, for DVC to watch."""

    STAGE: ClassVar[str]

    @classmethod
    def folder(cls, arm: str = "") -> Path:
        return Path("data/settings", cls.STAGE, arm)

    def write(self, arm: str = "", plugins: tuple[Path, ...] = ()) -> None:
        write_json(self.folder(arm) / "settings.json", self.model_dump(mode="json"))
        for file in plugins:
            write_bytes(self.folder(arm) / file.name, file.read_bytes())

    @classmethod
    def read(cls, arm: str = "") -> Self:
        load_plugins(cls.folder(arm))
        return cls.model_validate_json((cls.folder(arm) / "settings.json").read_bytes())


class NetworkJob(Job):
    device: str
    precision: str

    def hardware(self) -> Hardware:
        return choose_hardware(self.device, self.precision)


class FetchJob(Job):
    STAGE = "fetch"
    data: DataSettings


class FeaturesJob(NetworkJob):
    STAGE = "features"
    features: FeatureSettings


class TrainJob(NetworkJob):
    STAGE = "train"
    model: ModelSettings
    train: TrainSettings
    processes: int
    reuse: str | None


class SampleJob(NetworkJob):
    STAGE = "sample"
    sample: SampleSettings
    processes: int


class FrechetJob(NetworkJob):
    STAGE = "frechet"
    judges: tuple[str, ...]
    likelihood_images: int
    likelihood_cut_off: float | None
    sampler_budgets: tuple[int, ...]
    sample: SampleSettings


class ReportJob(NetworkJob):
    STAGE = "report"
    study: Study
