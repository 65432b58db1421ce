"""What `configure` writes for each later stage: all that the stage's result depends on."""

from pathlib import Path
from typing import ClassVar, Self

from pydantic import Field

from diffusion.core.files import write_json
from diffusion.settings import Arm, ComputeSettings, DataSettings, FeatureSettings, Section
from diffusion.study import layout
from diffusion.study.params import Study
from diffusion.study.record import Behaviour


class Job(Section):
    STAGE: ClassVar[str]

    @classmethod
    def file(cls, arm: str = "") -> Path:
        return layout.JOBS / (f"{cls.STAGE}-{arm}.json" if arm else f"{cls.STAGE}.json")

    def write(self, arm: str = "") -> None:
        write_json(self.file(arm), self.model_dump(mode="json"))

    @classmethod
    def read(cls, arm: str = "") -> Self:
        return cls.model_validate_json(cls.file(arm).read_bytes())


class FetchJob(Job):
    """`files` and `code` are digests of the images and of the code that reads them."""

    STAGE = "fetch"
    data: DataSettings
    needs_labels: bool
    files: str
    code: str


class JudgesJob(Job):
    """`behaviour` has for each judge a digest of how it behaves, and of any files behind it."""

    STAGE = "features"
    features: FeatureSettings
    compute: ComputeSettings
    behaviour: dict[str, str]


class FitJob(Job):
    """The arms that ask for a fitted schedule. With none it is empty, and never changes."""

    STAGE = "fit"
    arms: dict[str, Arm] = Field(default_factory=dict)
    features: FeatureSettings = FeatureSettings()
    compute: ComputeSettings = ComputeSettings()
    behaviour: dict[str, str] = Field(default_factory=dict)
    hardware: dict[str, str] = Field(default_factory=dict)
    code: str = ""


class ArmJob(Job):
    """`behaviour` has a digest for each step of a run.

    `hardware` makes the job differ on another machine, so that no arm keeps the old machine's runs.
    """

    STAGE = "run"
    name: str
    arm: Arm
    seeds: tuple[int, ...]
    features: FeatureSettings
    compute: ComputeSettings
    hardware: dict[str, str]
    behaviour: dict[str, str]


class ReportJob(Job):
    STAGE = "report"
    study: Study
    hardware: dict[str, str]
    behaviour: Behaviour
    code: str


def assign_hardware(hardware: dict[str, str]) -> None:
    """Rewrite the jobs for runs that take place on other machines than this one."""
    report, fit = ReportJob.read(), FitJob.read()
    jobs = [(report, ""), *((ArmJob.read(arm), arm) for arm in report.study.arms)]
    if fit.arms:
        jobs.append((fit, ""))
    for job, arm in jobs:
        job.model_copy(update={"hardware": hardware}).write(arm)
