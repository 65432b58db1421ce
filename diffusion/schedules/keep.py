"""Keep probabilities made for tokens."""

import math

from torch import Tensor

from diffusion.schedules.base import NoiseSchedule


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
