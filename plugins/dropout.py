"""Token dropout: each token becomes a noise token with probability 1 − alpha_t."""

from collections.abc import Sized

import torch

from diffusion.tokens import ForwardProcess, NoiseSchedule, register_forward_process


@register_forward_process("dropout")
class DropoutForwardProcess(ForwardProcess):
    def __init__(
        self, tokenizer: Sized, schedule: NoiseSchedule, noise_token_id: int | None = None
    ) -> None:
        super().__init__(tokenizer, schedule)
        self.noise_token_id = self.mask_token_id if noise_token_id is None else noise_token_id

    def noise_distribution(self) -> torch.Tensor:
        return torch.arange(self.vocab_size) == self.noise_token_id

    @torch.no_grad()
    def forward(self, input_ids: torch.Tensor, t: torch.Tensor) -> torch.Tensor:
        keep = self.schedule.alpha_t(t)[:, None]
        dropped = torch.rand(input_ids.shape, device=input_ids.device) >= keep
        return input_ids.masked_fill(dropped & ~self.is_padding(input_ids), self.noise_token_id)
