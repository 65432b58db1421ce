"""Anyone's `nn.Module`, behind the interface of the built-in networks."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import torch
from torch import Tensor, nn

from diffusion.core.errors import StudyError

_MATRIX_LAYERS = nn.Linear, nn.Conv1d, nn.Conv2d, nn.ConvTranspose2d, nn.MultiheadAttention
_LEAST_INNER_WIDTH = 5
"""Narrower layers read or write an image's channels or a single number, and so are not inner."""


class ForeignNetwork(nn.Module):
    """Gives `module` contiguous float32 images, and a time and any label for each of them.

    `clock` turns log-SNRs into what the module is told.
    """

    def __init__(self, module: nn.Module, clock: nn.Module) -> None:
        super().__init__()
        self.module, self.clock = module, clock
        self.in_bf16 = False
        self.register_state_dict_post_hook(_copy_shared_tensors)  # type: ignore[no-untyped-call]

    def to(self, *args: Any, **options: Any) -> Self:
        """For bf16, keep float32 weights and autocast, since not every module survives a cast."""
        self.in_bf16 = any(each is torch.bfloat16 for each in args)
        return super().to(*(each for each in args if each is not torch.bfloat16), **options)

    def forward(self, x: Tensor, log_snr: Tensor, *labels: Tensor) -> Tensor:
        told = [each.expand(len(x)).contiguous() for each in (self.clock(log_snr), *labels)]
        # On a CPU, bf16 slows down a network that was not laid out for it.
        in_bf16 = x.is_cuda and (self.in_bf16 or torch.is_autocast_enabled("cuda"))
        with torch.autocast(x.device.type, torch.bfloat16, in_bf16):
            output = self.module(x.clone(memory_format=torch.contiguous_format), *told)
        output = output[0] if isinstance(output, tuple) else getattr(output, "sample", output)
        if not isinstance(output, Tensor) or output.shape != x.shape:
            found = (*output.shape,) if isinstance(output, Tensor) else type(output).__name__
            raise StudyError(
                f"the network must return its input's shape {(*x.shape,)}, not {found}"
            )
        return output.float()

    def inner_weights(self) -> list[Tensor]:
        """The matrices between hidden layers, known by their kind and place."""
        weights = [
            weight
            for name, layer in self.module.named_modules()
            if isinstance(layer, _MATRIX_LAYERS) and "emb" not in name
            for weight in layer.parameters(recurse=False)
            if weight.ndim > 1
        ]
        return [each for each in weights[1:-1] if min(each.shape[:2]) >= _LEAST_INNER_WIDTH]


def _copy_shared_tensors(module: nn.Module, state: dict[str, Tensor], *_: object) -> None:
    """safetensors refuses two names for one tensor. The first name still leads to the weights."""
    seen = set()
    for name, tensor in state.items():
        if tensor.data_ptr() in seen:
            state[name] = tensor.clone()
        seen.add(tensor.data_ptr())


@contextmanager
def failures_of(style: str, attempt: str) -> Iterator[None]:
    """Other people's code can answer a bad option with any kind of error."""
    try:
        yield
    except StudyError:
        raise
    except Exception as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        raise StudyError(f"the network {style} cannot {attempt}: {cause}") from error
