"""Layers that both styles of U-Net use. Each takes maps (N, C, H, W) and the embedding of λ."""

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention, silu


def zeroed[Layer: (nn.Conv2d, nn.Linear)](layer: Layer) -> Layer:
    """A residual branch that ends in zeros starts as the identity."""
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


class GroupNorm(nn.GroupNorm):
    """With channels last and small groups, torch's CPU kernel costs far more than two copies."""

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.contiguous()).contiguous(memory_format=torch.channels_last)


class TimeEmbedding(nn.Module):
    """Embeds the log-SNR, or the step's number with the sinusoids of Vaswani et al. 2017."""

    def __init__(self, width: int, of_steps: bool) -> None:
        super().__init__()
        of_step = torch.logspace(0, -4, width // 2 + 1)[:-1]
        frequencies = of_step if of_steps else torch.logspace(-1.5, 0.5, 16)
        # Held as integer bits, so that casting the network to bf16 does not round them.
        self.frequency_bits = nn.Buffer(frequencies.view(torch.int32), persistent=False)
        self.first = nn.Linear(2 * len(frequencies), width)
        self.second = nn.Linear(width, width)

    def forward(self, time: Tensor, of_class: Tensor | None = None) -> Tensor:
        angles = time.float()[:, None] * self.frequency_bits.view(torch.float32)
        waves = torch.cat([angles.sin(), angles.cos()], dim=1).to(self.first.weight.dtype)
        h = self.second(silu(self.first(waves)))
        return silu(h if of_class is None else h + of_class.to(h.dtype))


class ScaleShift(nn.Linear):
    """A scale and a shift for each channel, from the embedding."""

    def __init__(self, width: int, embedding: int) -> None:
        super().__init__(embedding, 2 * width)

    def pair(self, embedding: Tensor) -> tuple[Tensor, Tensor]:
        scale, shift = self(embedding).chunk(2, dim=1)
        return 1 + scale, shift

    def modulate(self, x: Tensor, embedding: Tensor) -> Tensor:
        scale, shift = (
            part.view(*part.shape, *[1] * (x.ndim - 2)) for part in self.pair(embedding)
        )
        return (x * scale).add_(shift)


class Attention(nn.Module):
    def __init__(self, width: int, groups: int) -> None:
        super().__init__()
        self.norm = GroupNorm(groups, width)
        self.query_key_value = nn.Linear(width, 3 * width)
        self.out = zeroed(nn.Linear(width, width))

    def forward(self, x: Tensor, embedding: Tensor) -> Tensor:
        places = self.norm(x).flatten(2).mT[:, None]
        mixed = scaled_dot_product_attention(*self.query_key_value(places).chunk(3, dim=-1))
        update: Tensor = self.out(mixed).mT.reshape(x.shape)
        return x + update
