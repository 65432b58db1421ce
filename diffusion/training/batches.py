"""Which rows of the data each step trains on. They depend only on the seed and the step."""

import math

import torch
from torch import Tensor

from diffusion.core.randomness import seeded_generator
from diffusion.training.likeness import similar_together

_GOLDEN = (math.sqrt(5) - 1) / 2


class Shuffled:
    """One shuffled epoch after another."""

    def __init__(self, data: Tensor, size: int, seed: int) -> None:
        self.count, self.device, self.size, self.seed = len(data), data.device, size, seed
        self._orders: dict[int, Tensor] = {}

    def rows(self, step: int) -> Tensor:
        first, start = divmod(step * self.size, self.count)
        self._orders = {
            epoch: self._orders[epoch] if epoch in self._orders else self._shuffled(epoch)
            for epoch in range(first, first + (start + self.size - 1) // self.count + 1)
        }
        orders = list(self._orders.values())
        return (torch.cat(orders) if len(orders) > 1 else orders[0])[start : start + self.size]

    def _shuffled(self, epoch: int) -> Tensor:
        generator = seeded_generator(self.seed, "order", epoch)
        return torch.randperm(self.count, generator=generator).to(self.device)


class Stratified:
    """Every batch, and every stretch of a batch, holds each kind of example in its due share.

    The examples are laid on a circle with the similar ones together, and picked at strides of the
    golden ratio. Noise levels rise along a batch, so each level sees each kind evenly too. That
    takes much of the luck out of which classes a model comes to favour, and needs no labels.
    """

    def __init__(self, data: Tensor, size: int, seed: int) -> None:
        self.order, self.size = similar_together(data).to(data.device), size
        self.start = torch.rand((), dtype=torch.float64, generator=seeded_generator(seed, "order"))

    def rows(self, step: int) -> Tensor:
        picks = torch.arange(step * self.size, (step + 1) * self.size, dtype=torch.float64)
        places = ((self.start + picks * _GOLDEN) % 1 * len(self.order)).long()
        return self.order[places.to(self.order.device, non_blocking=self.order.is_cuda)]


BATCHES: dict[str, type[Shuffled | Stratified]] = {"shuffled": Shuffled, "stratified": Stratified}
