"""The forward processes that come with the library."""

import math
from collections.abc import Sized

import torch
from torch import Tensor

from diffusion.core.errors import StudyError
from diffusion.schedules import NoiseSchedule
from diffusion.tokens.process import ForwardProcess, register_forward_process


@register_forward_process("absorbing")
class AbsorbingForwardProcess(ForwardProcess):
    """A lost token becomes the mask (Austin et al. 2021)."""


@register_forward_process("uniform")
class UniformForwardProcess(ForwardProcess):
    """A lost token is drawn evenly from the clean tokens, and so may come out as it was."""

    def noise_distribution(self) -> Tensor:
        return self.is_clean.double() / self.is_clean.sum()


@register_forward_process("sedd")
class SEDDForwardProcess(ForwardProcess):
    """Masking, with a network that gives log-scores in place of probabilities (Lou et al. 2024).

    The output is log S less the known term log(κ / (1 − κ)), and need not be normalised.
    """

    def log_scores(self, output: Tensor, noisy: Tensor, keep: Tensor) -> Tensor:
        return (self.clean_logits(output) + keep.logit().float()).scatter(-1, noisy, 0.0)

    def earlier_marginal(self, output: Tensor, noisy: Tensor, keep: float, then: float) -> Tensor:
        """The Tweedie step: the scores give m_t, from which the noise added since s is removed."""
        if then == 1:
            return self.clean_logits(output).softmax(-1)
        at_t = torch.tensor([[keep]], dtype=torch.float64, device=output.device)
        log_scores = self.log_scores(output, noisy, at_t)
        # In float32, the subtraction would cancel while nearly everything is masked.
        marginal = log_scores.softmax(-1, torch.float64)
        marginal.sub_((1 - keep / then) * self.noise.to(marginal)).clamp_(min=0)
        return marginal.div_(marginal.sum(-1, keepdim=True))


@register_forward_process("block_absorbing")
class BlockAbsorbingForwardProcess(ForwardProcess):
    """Masking in contiguous blocks, which are generated left to right (Arriola et al. 2025).

    Without a `block_size`, a sequence is cut into four.
    """

    def __init__(
        self, tokenizer: Sized, schedule: NoiseSchedule, block_size: int | None = None
    ) -> None:
        super().__init__(tokenizer, schedule)
        if block_size is not None and (type(block_size) is not int or block_size < 1):
            raise StudyError(f"block_size must be a whole number of 1 or more, not {block_size!r}")
        self.block_size = block_size

    def block_length(self, length: int) -> int:
        return min(self.block_size or math.ceil(length / 4), length)

    @torch.no_grad()
    def forward(self, input_ids: Tensor, t: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Noised ids, mask probabilities and times, each (B, L). The first block's time is t."""
        length = input_ids.shape[1]
        block = torch.arange(length, device=t.device) // self.block_length(length)
        block_times = torch.rand(len(t), int(block[-1]) + 1, dtype=t.dtype, device=t.device)
        block_times[:, 0] = t
        keep = self.schedule.alpha_t(block_times.flatten()).view_as(block_times)[:, block]
        return self.replace(input_ids, keep), 1 - keep, block_times[:, block]

    def noised(self, ids: Tensor, t: Tensor) -> Tensor:
        # The loss scores one block of each example, so only that block's time matters.
        return self.replace(ids, self.keep(t)[:, None])
