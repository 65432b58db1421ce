"""The step at which a schedule has a given signal-to-noise ratio."""

from collections.abc import Sequence
from typing import Any

import torch
from numpy import ascontiguousarray
from numpy.typing import NDArray
from torch import Tensor

from diffusion.core.errors import StudyError

MAX_STEPS = 100_000


def timestep_for_snr(alpha_bar: Sequence[float] | NDArray[Any] | Tensor, target_snr: float) -> int:
    """The index whose SNR, ᾱ / (1 − ᾱ), is nearest to the target. Ties go to the smaller index.

    ᾱ = 1 has infinite SNR, and is chosen only when there is nothing else.
    """
    if not isinstance(alpha_bar, Tensor):
        alpha_bar = torch.tensor(ascontiguousarray(alpha_bar, dtype=float))
    values = alpha_bar.detach().cpu().double()
    if values.ndim != 1 or not 1 <= len(values) <= MAX_STEPS:
        raise StudyError(
            f"alpha_bar must be a flat, non-empty list of at most {MAX_STEPS:,} values; "
            f"its shape is {tuple(values.shape)}"
        )
    outside = ~((values >= 0) & (values <= 1))
    if outside.any():
        index = int(outside.nonzero()[0])
        raise StudyError(f"alpha_bar[{index}] is {values[index].item()}; it must be in [0, 1]")
    if not target_snr >= 0:
        raise StudyError(f"the target SNR must be 0 or more, not {target_snr}")
    snr = values / (1 - values)
    # A huge target would round every distance to the same number.
    target = min(float(target_snr), float(snr.nan_to_num(posinf=0).max()))
    return int((snr - target).abs().argmin())
