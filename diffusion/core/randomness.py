"""Seeds and noise that do not depend on batch size, process count or interruptions."""

import hashlib
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

_BLOCK = 32
_KNOTS = (-8, -5.8, -4.9, -4.2, -3.7, -3.2, -2.8, -2.4, -1.9, -1.3, -0.4, 1.2, 5)
"""The log-SNRs at which every grid meets the same Brownian path.

Each costs a draw, so they are few, and lie closest where an image's content is settled."""
_STEPS_PER_SPAN, _MAX_HALVINGS = 3, 4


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
        self._seed, self._indices = seed, indices

    @cached_property
    def path(self) -> "BrownianPath":
        """These samples' path over SNR, which is independent of the other draws."""
        return BrownianPath(self._seed, self._indices, self.device)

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


class _Span(NamedTuple):
    """A stretch of a path up to the log-SNR `end`, which may be halved `halvings` more times."""

    end: float
    rise: Tensor
    halvings: int = 0


class BrownianPath:
    """A Brownian motion W over SNR for each sample, read from SNR 0 upwards.

    Every grid meets the same W at fixed knots, and fine grids also at points that halve the spans
    between them. A Brownian bridge gives the rest. W itself covers too many orders of magnitude
    for float32, so each rise is held divided by its std.
    """

    def __init__(self, seed: int, indices: range, device: torch.device | str = "cpu") -> None:
        self._seed, self._indices, self._device = seed, indices, device
        self._spans, self._bridges = self._noise("spans"), self._noise("bridges")
        self._knots = iter(_KNOTS)
        self._at = -math.inf
        self._ahead: list[_Span] = []  # The last one starts at `_at`.

    def rise(
        self, low: float, high: float, shape: tuple[int, ...], dtype: torch.dtype = torch.float32
    ) -> Tensor:
        """W's rise between two log-SNRs over its std: standard normal, of shape (samples, *shape).

        No two results are correlated, so a stretch that was passed before gets fresh noise.
        """
        if not self._at <= low < high:
            return self._bridges.normal(shape, dtype)
        while self._at < low:
            self._advance(low, high - low, shape, dtype)
        total = self._advance(high, high - low, shape, dtype)
        if self._at < high:
            total *= _std(low, self._at) / _std(low, high)
        while (start := self._at) < high:
            piece = self._advance(high, high - low, shape, dtype)
            total.add_(piece, alpha=_std(start, self._at) / _std(low, high))
        return total

    def _noise(self, key: str | float) -> SampleNoise:
        return SampleNoise(derive_seed(self._seed, "path", key), self._indices, self._device)

    def _advance(
        self, goal: float, step: float, shape: tuple[int, ...], dtype: torch.dtype
    ) -> Tensor:
        """Move to `goal` or to the end of the span, whichever is nearer, and return that rise."""
        if not self._ahead:
            if (knot := next(self._knots, None)) is None:
                self._at = goal
                return self._bridges.normal(shape, dtype)
            halvings = _MAX_HALVINGS if self._at > -math.inf else 0
            self._ahead.append(_Span(knot, self._spans.normal(shape, dtype), halvings))
        span = self._ahead.pop()
        while goal < span.end and span.halvings and span.end - self._at > _STEPS_PER_SPAN * step:
            middle = (self._at + span.end) / 2
            span = self._cut(span, middle, self._noise(middle), span.halvings - 1)
        if goal < span.end:
            span = self._cut(span, goal, self._bridges, 0)
        self._at = span.end
        return span.rise

    def _cut(self, span: _Span, point: float, noise: SampleNoise, halvings: int) -> _Span:
        """Return the part up to `point`, and keep the rest. A rotation makes them independent."""
        whole, fresh = _std(self._at, span.end), noise.normal_like(span.rise)
        cos, sin = _std(self._at, point) / whole, _std(point, span.end) / whole
        first = (cos * span.rise).add_(fresh, alpha=sin)
        self._ahead.append(_Span(span.end, span.rise.mul_(sin).sub_(fresh, alpha=cos), halvings))
        return _Span(point, first, halvings)


def _std(low: float, high: float) -> float:
    """The std of a Brownian motion's rise between two log-SNRs."""
    return math.exp(high / 2) * math.sqrt(-math.expm1(low - high))


def batch_ranges(indices: range, batch_size: int) -> list[range]:
    return [indices[start : start + batch_size] for start in range(0, len(indices), batch_size)]


def spread_quantiles(count: int) -> Tensor:
    """Evenly spaced points of [0, 1) from a random start, so a batch covers all noise levels."""
    start = torch.rand((), dtype=torch.float64)
    return (start + torch.arange(count, dtype=torch.float64) / count) % 1
