"""Flow matching (Lipman et al. 2023, Liu et al. 2023): a straight line from image to noise."""

from typing import Annotated, Literal

import torch
from torch import Tensor

from diffusion.core.errors import StudyError
from diffusion.schedules.base import Schedule
from diffusion.settings.section import AnyCase, LogSnr, Positive

_LEAST_SIGNAL = 1e-6


class FlowSchedule(Schedule):
    """Signal 1 − t and noise t. With `logit_normal` times (Esser et al. 2024), logit(t) is normal
    with the given `mean` and `width`."""

    t_min, thin_ends = 1e-3, 1e-3

    def __init__(
        self,
        times: Annotated[Literal["uniform", "logit_normal"], AnyCase] = "uniform",
        mean: LogSnr = 0.0,
        width: Positive = 1.0,
        *,
        T: int = 1000,
        shift: float = 0.0,
    ) -> None:
        super().__init__(T, shift)
        if times == "uniform" and (mean, width) != (0, 1):
            raise StudyError("flow's mean and width need times: logit_normal")
        self.times, self.mean, self.width = times, mean, width

    def _unshifted_marginal(self, t: Tensor) -> tuple[Tensor, Tensor]:
        return (1 - t).clamp(min=_LEAST_SIGNAL), t

    def marginal(self, t: Tensor) -> tuple[Tensor, Tensor]:
        """A shift moves along the line, so that signal and noise still sum to 1."""
        signal, noise = super().marginal(t)
        return signal / (signal + noise), noise / (signal + noise)

    def training_times(self, quantiles: Tensor) -> Tensor:
        if self.times == "logit_normal":
            quantiles = (self.mean + self.width * torch.special.ndtri(quantiles)).sigmoid()
        return quantiles.clamp(min=self.t_min)
