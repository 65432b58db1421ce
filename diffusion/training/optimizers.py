"""AdamW and Muon, each stepping many parameters at once.

`torch.optim` is not used: its Muon takes only matrices, one at a time, and always works in bf16,
which most CPUs emulate slowly. Making any of its optimisers also imports torch's compiler.
"""

import math

import torch
from torch import Tensor, nn

from diffusion.networks.foreign import ForeignNetwork
from diffusion.settings import TrainSettings

_OUTER_NAMES = ("conv_in", "conv_out", "embed", "position", "head")


def _gradient(parameter: Tensor) -> Tensor:
    return torch.zeros_like(parameter) if parameter.grad is None else parameter.grad


class AdamW:
    """Loshchilov & Hutter 2019, on one flat vector."""

    def __init__(self, parameters: list[Tensor], lr: float) -> None:
        self.parameters = parameters
        self.lr = lr
        self.state = parameters[0].new_zeros(2, sum(p.numel() for p in parameters))

    def updates(self, step: float | Tensor) -> list[Tensor]:
        gradient = torch.cat([_gradient(p).flatten() for p in self.parameters])
        mean, square = self.state
        mean.lerp_(gradient, 1 - 0.9)
        square.lerp_(gradient.square_(), 1 - 0.999)
        spread = (square / (1 - 0.999**step)).sqrt_().add_(1e-8)
        flat = (mean / (1 - 0.9**step)).div_(spread).split([p.numel() for p in self.parameters])
        return [update.view_as(p) for update, p in zip(flat, self.parameters, strict=True)]


class Muon:
    """Jordan et al. 2024, on weights of one shape: Nesterov momentum, made nearly orthogonal."""

    MOMENTUM = 0.9

    def __init__(self, parameters: list[Tensor], lr: float, dtype: torch.dtype) -> None:
        self.parameters = parameters
        self.dtype = dtype
        # Channels last, as the networks store their kernels, so that no step reorders them.
        self.state = torch.zeros_like(torch.stack([p.movedim(1, -1) for p in parameters]))
        self.lr = lr * max(1, len(parameters[0]) / parameters[0][0].numel()) ** 0.5

    def updates(self, step: float | Tensor) -> list[Tensor]:
        ahead = torch.empty_like(self.state, dtype=self.dtype)
        for parameter, momentum, slot in zip(self.parameters, self.state, ahead, strict=True):
            gradient = _gradient(parameter).movedim(1, -1)
            momentum.lerp_(gradient, 1 - self.MOMENTUM)
            slot.copy_(gradient.lerp_(momentum, self.MOMENTUM))
        return list(orthogonalise(ahead.flatten(2)).view_as(ahead).movedim(-1, 2))


def orthogonalise(matrices: Tensor) -> Tensor:
    """Push each matrix's singular values towards 1, by three Newton-Schulz steps."""
    tall = matrices.shape[1] > matrices.shape[2]
    # Gradients behind a layer of zeros can be so small that their squares vanish.
    x = matrices / matrices.abs().amax((1, 2), keepdim=True).clamp(min=1e-30)
    for step in range(3):
        gram = x.mT @ x if tall else x @ x.mT
        scale: Tensor | float = 1.0
        if step == 0:
            # The Gram matrix's norm bounds the top singular value more tightly than x's own does.
            norm = torch.linalg.matrix_norm(gram.float(), keepdim=True) + 1e-30
            gram, scale = gram / norm.to(x.dtype), norm.rsqrt().to(x.dtype)
        polynomial = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        polynomial.diagonal(dim1=1, dim2=2).add_(3.4445)
        polynomial *= scale
        x = x @ polynomial if tall else polynomial @ x
    return x


def _inner_weights(network: nn.Module) -> list[Tensor]:
    if isinstance(network, ForeignNetwork):
        return network.inner_weights()
    return [
        parameter
        for name, parameter in network.named_parameters()
        if parameter.ndim > 1 and not any(part in name for part in _OUTER_NAMES)
    ]


def make_optimizers(
    network: nn.Module, settings: TrainSettings, dtype: torch.dtype
) -> list[AdamW | Muon]:
    """Muon takes the inner weights. Embeddings, first and last layers and biases keep AdamW."""
    by_shape: dict[torch.Size, list[Tensor]] = {}
    rest: list[Tensor] = []
    inner = set(_inner_weights(network) if settings.optimizer == "muon" else ())
    for parameter in network.parameters():
        if not parameter.requires_grad:
            continue
        if parameter in inner:
            by_shape.setdefault(parameter.shape, []).append(parameter)
        else:
            rest.append(parameter)
    muons = [Muon(group, settings.muon_lr, dtype) for group in by_shape.values()]
    return [AdamW(rest, settings.lr), *muons] if rest else [*muons]


def rate_factor(settings: TrainSettings, step: int) -> float:
    """The share of the learning rate at a step, counted from 0: it rises, holds, then falls."""
    rising = (step + 1) / max(settings.warmup_steps, 1)
    falling = (settings.steps - step) / max(settings.cooldown * settings.steps, 1)
    power = 2 if settings.cooldown_power == "auto" else settings.cooldown_power
    return min(rising, 1.0, math.pow(falling, power))


def ema_decay(settings: TrainSettings, step: int) -> float:
    """With warm-up, the average soon forgets the initial weights, however short the run."""
    return min(settings.ema, (1 + step) / (10 + step)) if settings.ema_warmup else settings.ema
