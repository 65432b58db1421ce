"""The step's number, which most networks are told in place of the log-SNR."""

import torch
from torch import Tensor, nn

from diffusion.schedules import Schedule


class StepNumbers(nn.Module):
    """Maps log-SNRs to the schedule's steps, from 0 for the least noisy to T − 1.

    A level between two steps, as on another grid, gets a fraction.
    """

    def __init__(self, schedule: Schedule) -> None:
        super().__init__()
        rising = -schedule.log_snr(schedule.step_times).float()
        # Held as integer bits, so that casting the network to bf16 does not round them.
        self.level_bits = nn.Buffer(rising.view(torch.int32), persistent=False)

    def forward(self, log_snr: Tensor) -> Tensor:
        levels, asked = self.level_bits.view(torch.float32), -log_snr.float()
        after = torch.searchsorted(levels, asked).clamp(1, len(levels) - 1)
        low, high = levels[after - 1], levels[after]
        return after - 1 + ((asked - low) / (high - low)).nan_to_num().clamp(0, 1)
