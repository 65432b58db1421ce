"""A step as a CUDA graph. A small network's kernels take less time to run than to launch."""

from collections.abc import Callable

import torch
from torch import Tensor

_WARM_UP_CALLS = 2


class Replayed:
    """Calls `work` a few times, and from then on replays its kernels on the new inputs.

    So `work` must do the same whatever its inputs hold, and never read them from the host.
    """

    def __init__(self, work: Callable[..., Tensor], device: torch.device) -> None:
        self._work, self._calls = work, 0
        self._stream, self._graph = torch.cuda.Stream(device), torch.cuda.CUDAGraph()

    def __call__(self, *inputs: Tensor) -> Tensor:
        self._calls += 1
        with torch.cuda.device(self._stream.device):
            return self._warm_up(inputs) if self._calls <= _WARM_UP_CALLS else self._replay(inputs)

    def _warm_up(self, inputs: tuple[Tensor, ...]) -> Tensor:
        """cuDNN and cuBLAS set themselves up for a stream at their first call on it."""
        torch.cuda.synchronize()
        with torch.cuda.stream(self._stream):
            output = self._work(*inputs)
        torch.cuda.synchronize()
        return output

    def _replay(self, inputs: tuple[Tensor, ...]) -> Tensor:
        if self._calls == _WARM_UP_CALLS + 1:
            self._inputs = [each.clone() for each in inputs]
            with torch.cuda.graph(
                self._graph, stream=self._stream, capture_error_mode="thread_local"
            ):
                self._output = self._work(*self._inputs)
        for slot, each in zip(self._inputs, inputs, strict=True):
            slot.copy_(each)
        self._graph.replay()
        return self._output
