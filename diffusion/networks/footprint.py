"""How much memory a network's activations take, seen in a pass over one image."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

_MOST_VALUES_IN_A_LAYER = 2**25


class Footprint(NamedTuple):
    """Values for one image: in the largest layer's output, and in all the layers' outputs."""

    largest: int
    total: int

    def batch_size(self, most: int) -> int:
        """For inference. It ignores the free memory, so that results do not depend on that."""
        return max(1, min(most, _MOST_VALUES_IN_A_LAYER // self.largest))


@torch.no_grad()
def measure_footprint(network: object, run_on_one_image: Callable[[], object]) -> Footprint:
    sizes = [1]

    def note(layer: nn.Module, inputs: object, output: object) -> None:
        sizes.append(output.numel() if isinstance(output, Tensor) else 0)

    layers = network.modules() if isinstance(network, nn.Module) else ()
    plain = (layer for layer in layers if not isinstance(layer, torch.jit.ScriptModule))
    hooks = [layer.register_forward_hook(note) for layer in plain]
    try:
        run_on_one_image()
    finally:
        for hook in hooks:
            hook.remove()
    return Footprint(max(sizes), sum(sizes))
