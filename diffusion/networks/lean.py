"""The fast style's layers. On a CPU a pass over the activations costs as much as a small
convolution, so they make as few as they can, and keep channels last throughout."""

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, group_norm, layer_norm, silu

from diffusion.networks.layers import ScaleShift

_DENSE_CHANNELS = 8


def _normalised(x: Tensor, groups: int) -> Tensor:
    if groups > 1:
        return group_norm(x.contiguous(), groups).contiguous(memory_format=torch.channels_last)
    last = x.permute(0, 2, 3, 1)
    return layer_norm(last, last.shape[1:]).permute(0, 3, 1, 2)


class Residual(nn.Linear):
    """Adds a 1×1 convolution of `h`, which has channels last, to `x`, in one matrix product.

    Without gradients, `x` is overwritten.
    """

    def __init__(self, in_width: int, width: int) -> None:
        super().__init__(in_width, width, bias=False)
        nn.init.zeros_(self.weight)

    def add_to(self, x: Tensor, h: Tensor) -> Tensor:
        last = x.permute(0, 2, 3, 1)
        add = Tensor.addmm if torch.is_grad_enabled() else Tensor.addmm_
        rows = last.reshape(-1, self.out_features)
        total = add(rows, h.reshape(-1, self.in_features).to(x.dtype), self.weight.T.to(x.dtype))
        return total.view_as(last).permute(0, 3, 1, 2)


class Block(nn.Module):
    """Norm, 3×3 convolution, scale and shift, SiLU, 1×1 convolution, residual."""

    def __init__(self, width: int, groups: int, embedding: int) -> None:
        super().__init__()
        self.groups = groups
        self.conv = nn.Conv2d(width, width, 3, padding=1, bias=False)
        self.embed = ScaleShift(width, embedding)
        self.out = Residual(width, width)

    def forward(self, x: Tensor, embedding: Tensor) -> Tensor:
        h = _normalised(x, self.groups)
        if len(embedding) == 1:
            # With one λ for the batch, as in sampling, scale and shift fold into the kernel.
            scale, shift = self.embed.pair(embedding)
            h = conv2d(h, self.conv.weight * scale.view(-1, 1, 1, 1), shift[0], padding=1)
        else:
            h = self.embed.modulate(self.conv(h), embedding)
        h = silu(h, inplace=not torch.is_grad_enabled())
        return self.out.add_to(x, h.permute(0, 2, 3, 1))


class Dense(nn.Module):
    """Two layers over the whole map at once: the reach of attention, for much less."""

    def __init__(self, width: int, cells: int, hidden: int, embedding: int) -> None:
        super().__init__()
        self.narrow = nn.Linear(width, _DENSE_CHANNELS, bias=False)
        self.gather = nn.Linear(_DENSE_CHANNELS * cells, hidden, bias=False)
        self.embed = ScaleShift(hidden, embedding)
        self.spread = nn.Linear(hidden, _DENSE_CHANNELS * cells)
        self.out = Residual(_DENSE_CHANNELS, width)

    def forward(self, x: Tensor, embedding: Tensor) -> Tensor:
        narrow = self.narrow(x.permute(0, 2, 3, 1))
        h = self.gather(layer_norm(narrow, narrow.shape[1:]).flatten(1))
        return self.out.add_to(x, self.spread(silu(self.embed.modulate(h, embedding))))


def to_patches(x: Tensor, patch: int) -> Tensor:
    """Pixel-unshuffle, with channels last in the result."""
    count, _, height, width = x.shape
    cells = x.permute(0, 2, 3, 1).reshape(count, height // patch, patch, width // patch, -1)
    return cells.transpose(2, 3).flatten(3).permute(0, 3, 1, 2)


def from_patches(x: Tensor, patch: int) -> Tensor:
    count, _, height, width = x.shape
    cells = x.permute(0, 2, 3, 1).reshape(count, height, width, patch, -1).transpose(2, 3)
    return cells.reshape(count, height * patch, width * patch, -1).permute(0, 3, 1, 2)


class Down(nn.Linear):
    def __init__(self, width: int, out_width: int) -> None:
        super().__init__(4 * width, out_width, bias=False)

    def forward(self, x: Tensor, embedding: Tensor) -> Tensor:  # type: ignore[override]
        return super().forward(to_patches(x, 2).permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


class Up(nn.Linear):
    def __init__(self, width: int, out_width: int) -> None:
        super().__init__(width, 4 * out_width, bias=False)

    def forward(self, x: Tensor, embedding: Tensor) -> Tensor:  # type: ignore[override]
        return from_patches(super().forward(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2), 2)
