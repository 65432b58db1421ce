"""Seeds and noise that do not depend on batch size, process count or interruptions."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

_BLOCK = 32


def derive_seed(*parts: object) -> int:
    """An independent seed for each purpose, as in `derive_seed(seed, "order", epoch)`."""
    return int.from_bytes(hashlib.blake2b(repr(parts).encode(), digest_size=7).digest())


def seeded_generator(*parts: object, device: torch.device | str = "cpu") -> torch.Generator:
    return torch.Generator(device).manual_seed(derive_seed(*parts))


@contextmanager
def seeded(*parts: object) -> Iterator[None]:
    """Seed torch's global generator inside the block, and restore the caller's state after."""
    devices = [torch.cuda.current_device()] if torch.cuda.is_initialized() else []
    with torch.random.fork_rng(devices):
        torch.manual_seed(derive_seed(*parts))
        yield


class SampleNoise:
    """Random draws in which the values for sample i depend only on the seed and i.

    Samples share one generator per fixed block of indices. That costs a few calls for each
    batch, where a generator per sample would cost a Python loop over the batch.
    """

    def __init__(self, seed: int, indices: range, device: torch.device | str = "cpu") -> None:
        blocks = range(indices.start // _BLOCK, (indices.stop - 1) // _BLOCK + 1)
        self._generators = [seeded_generator(seed, "noise", b, device=device) for b in blocks]
        self._rows = slice(indices.start % _BLOCK, indices.start % _BLOCK + len(indices))
        self.device = torch.device(device)
        self.count = len(indices)

    def normal(self, shape: tuple[int, ...], dtype: torch.dtype = torch.float32) -> Tensor:
        """Standard normal values of shape (samples, *shape)."""
        return self._draw(Tensor.normal_, shape, dtype)

    def normal_like(self, x: Tensor) -> Tensor:
        return self.normal(x.shape[1:], x.dtype)

    def uniform(self, shape: tuple[int, ...]) -> Tensor:
        """Float64 values in [0, 1), fine enough to reach very rare tokens."""
        return self._draw(Tensor.uniform_, shape, torch.float64)

    def _draw(
        self, fill: Callable[..., Tensor], shape: tuple[int, ...], dtype: torch.dtype
    ) -> Tensor:
        blocks = torch.empty(len(self._generators), _BLOCK, *shape, dtype=dtype, device=self.device)
        for block, generator in zip(blocks, self._generators, strict=True):
            fill(block, generator=generator)
        return blocks.flatten(0, 1)[self._rows]


def batch_ranges(indices: range, batch_size: int) -> list[range]:
    return [indices[start : start + batch_size] for start in range(0, len(indices), batch_size)]


def spread_quantiles(count: int) -> Tensor:
    """Evenly spaced points of [0, 1), each uniform by itself. They make a batch less noisy."""
    start = torch.rand((), dtype=torch.float64)
    return (start + torch.arange(count, dtype=torch.float64) / count) % 1
