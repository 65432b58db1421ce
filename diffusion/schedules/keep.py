"""Keep probabilities made for tokens."""

import math
from abc import abstractmethod
from typing import Protocol, runtime_checkable

from torch import Tensor


@runtime_checkable
class NoiseSchedule(Protocol):
    """All that a token process asks of a schedule."""

    @abstractmethod
    def alpha_t(self, t: Tensor) -> Tensor:
        """The chance that a token is still intact at t in [0, 1]. It must not rise with t."""


class LogLinearKeep(NoiseSchedule):
    """Tokens are lost at an even pace; the name is for the total noise, −log(1 − t)."""

    def alpha_t(self, t: Tensor) -> Tensor:
        return 1 - t


class CosineKeep(NoiseSchedule):
    def alpha_t(self, t: Tensor) -> Tensor:
        return (t * math.pi / 2).cos().clamp(min=0)


class GeometricKeep(NoiseSchedule):
    """The total noise, −log keep, grows geometrically from 1e-4 to 20."""

    def alpha_t(self, t: Tensor) -> Tensor:
        return (-1e-4 * (t * math.log(20 / 1e-4)).exp()).exp()
