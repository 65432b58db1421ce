"""The settings of models, training, sampling and compute. docs/settings.md explains each."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, field_validator, model_validator

from diffusion.core.names import SamplerName
from diffusion.settings.network import BUILT_IN, AnyNetwork, NetworkSettings
from diffusion.settings.section import (
    AnyCase,
    Distinct,
    LogSnr,
    Name,
    Named,
    Positive,
    Real,
    Section,
    Steps,
    Whole,
    one_message,
)

Target = Literal["eps", "x0", "v", "bounded_v", "flow"]

FAST_STEPS = 32
SMALL_SET, SMALL_SET_EPOCHS = 10_000, 80
"""A model learns a small set by heart after a number of passes that hardly depends on its size."""
_Power = Annotated[Real, Field(gt=0, le=10)]
_Levels = Annotated[Whole, Field(ge=1, le=100_000)]


class ForwardProcessSettings(Section):
    """Further keys are options of the named process."""

    model_config = ConfigDict(extra="allow")

    name: Name | None = None
    levels: Annotated[Whole, Field(ge=2, le=256)] = 2

    @property
    def options(self) -> dict[str, Any]:
        return self.model_extra or {}

    @model_validator(mode="after")
    def _options_need_a_process(self) -> Self:
        if self.name is None and self.options:
            key = next(iter(self.options))
            raise ValueError(f"unknown key {key}; allowed without a process: name, levels")
        return self


class ModelSettings(Section):
    """All that defines a model, given the shape of its images."""

    T: Annotated[Whole, Field(ge=2, le=100_000)] = 300
    schedule: Named = "cosine"
    shift: LogSnr = 0.0
    target: Annotated[Target, AnyCase] = "bounded_v"
    network: AnyNetwork = NetworkSettings()
    condition: Annotated[Literal["none", "labels", "clusters"], AnyCase] = "none"
    linear_denoiser: Annotated[Literal["auto", True, False], AnyCase] = "auto"
    forward_process: ForwardProcessSettings = ForwardProcessSettings()

    @field_validator("condition", mode="before")
    @classmethod
    def _null_is_none(cls, condition: object) -> object:
        return "none" if condition is None else condition

    @model_validator(mode="after")
    def _tokens_keep_to_the_basics(self) -> Self:
        if self.levels and (self.condition != "none" or self.linear_denoiser is True):
            raise ValueError("a token model takes no condition and no linear_denoiser")
        if self.levels and (self.network.style not in BUILT_IN or self.network.is_told_step):
            raise ValueError("a token model needs network.style lean or classic, told log_snr")
        return self

    @property
    def levels(self) -> int | None:
        """How many values a pixel can take in a token model; None for a Gaussian model."""
        return self.forward_process.levels if self.forward_process.name else None


class TrainSettings(Section):
    steps: Steps = 900
    max_epochs: Annotated[
        Positive | Literal["auto"] | None, AnyCase, one_message("a number above 0, auto or null")
    ] = "auto"
    batch_size: Annotated[Whole, Field(ge=1, le=8192)] = 96
    batches: Annotated[Literal["shuffled", "stratified"], AnyCase] = "shuffled"
    flip: bool = False
    label_dropout: Annotated[Real, Field(gt=0, lt=1)] = 0.1
    weighting: Named = "sigmoid"
    optimizer: Annotated[Literal["muon", "adamw"], AnyCase] = "muon"
    lr: Positive = 0.01
    muon_lr: Positive = 0.025
    weight_decay: Annotated[Real, Field(ge=0, le=1)] = 0.04
    warmup_steps: Annotated[Whole, Field(ge=0)] = 20
    cooldown: Annotated[Real, Field(ge=0, le=1)] = 1.0
    cooldown_power: Annotated[
        _Power | Literal["auto"], AnyCase, one_message("above 0 and at most 10, or auto")
    ] = 1.0
    ema: Annotated[Real, Field(ge=0, lt=1)] = 0.0
    ema_warmup: bool = True

    def for_photographs(self) -> Self:
        """Texture is settled under fainter noise than a digit's shape, and is slower to learn."""
        changes: dict[str, object] = {}
        if self.weighting == "sigmoid":
            changes["weighting"] = {"name": "sigmoid", "bias": 4.5}
        if self.cooldown_power == "auto":
            changes["cooldown_power"] = 1.0
        return self.model_copy(update=changes)

    def for_images(self, count: int) -> Self:
        """The same, with no more steps than `max_epochs` allows on so many images."""
        epochs = self.max_epochs
        if epochs == "auto":
            epochs = SMALL_SET_EPOCHS if count < SMALL_SET else None
        most = self.steps if epochs is None else math.ceil(epochs * count / self.batch_size)
        return self.model_copy(update={"steps": min(self.steps, most)})


class SampleSettings(Section):
    n: Annotated[Whole, Field(ge=1, le=200_000)] = 1024
    sampler: Annotated[Literal[SamplerName, "fast"], AnyCase] = "ancestral"
    steps: _Levels | None = None
    grid: Named | None = None
    clamp: bool = True
    guidance: Annotated[Real, Field(ge=0, le=50)] = 1.0

    def solver(self, T: int) -> tuple[SamplerName, int | None]:
        """The sampler and its steps. `fast` stands for a solver that suits any T."""
        if self.sampler == "fast":
            return "dpmpp_2m_sde", self.steps or min(FAST_STEPS, T)
        return self.sampler, self.steps


class ScoreSettings(Section):
    likelihood_images: Annotated[Whole, Field(ge=0, le=100_000)] = 0
    sampler_budgets: Annotated[tuple[_Levels, ...], Distinct] = ()

    @field_validator("likelihood_images")
    @classmethod
    def _enough_for_an_error(cls, count: int) -> int:
        if count == 1:
            raise ValueError("should be 0, or 2 or more so that there is a standard error")
        return count


class ComputeSettings(Section):
    device: Annotated[Literal["auto", "cpu", "cuda", "mps"], AnyCase] = "auto"
    runs_per_gpu: Annotated[Whole, Field(ge=1, le=64)] | None = None
    precision: Annotated[Literal["auto", "float32"], AnyCase] = "auto"
    processes: Annotated[Whole, Field(ge=1, le=64)] = 1
    threads: Annotated[Whole, Field(ge=1, le=1024)] = 1
    cluster: str | None = None
    reuse: str | None = None
    store_gb: Annotated[Real, Field(ge=0)] = 4.0

    @field_validator("cluster", "reuse")
    @classmethod
    def _none_is_null(cls, text: str | None) -> str | None:
        return None if text == "None" else text


class Arm(ModelSettings):
    """Everything that an arm may override."""

    train: TrainSettings = TrainSettings()
    sample: SampleSettings = SampleSettings()
    score: ScoreSettings = ScoreSettings()

    def for_photographs(self) -> Self:
        """The same arm, with its data-dependent settings as they turn out on photographs."""
        if self.levels:
            return self
        changes: dict[str, object] = {"train": self.train.for_photographs()}
        if self.linear_denoiser == "auto":
            changes["linear_denoiser"] = self.network.style in BUILT_IN
        return self.model_copy(update=changes)

    @property
    def model(self) -> ModelSettings:
        return ModelSettings(**{key: getattr(self, key) for key in ModelSettings.model_fields})
