"""The classes of a conditional model: the data's labels, or clusters found without any."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from diffusion.core.errors import StudyError
from diffusion.core.randomness import seeded, seeded_generator
from diffusion.training.likeness import clusters, principal_components

MOST_CLUSTERS = 128
_IMAGES_PER_CLUSTER = 100
"""With fewer, a cluster would all but name its images, and the model would copy them."""


@dataclass
class Classes:
    """Labels index `names`. `shares` has each class's share of the training images."""

    names: tuple[str, ...]
    shares: Tensor

    @classmethod
    def for_condition(cls, condition: str, names: Sequence[object]) -> Self | None:
        if condition == "none":
            return None
        if condition == "clusters":
            names = range(MOST_CLUSTERS)
        elif len(names) < 2:
            raise StudyError(
                "condition: labels needs two or more classes; for data without labels, use clusters"
            )
        even = torch.full((len(names),), 1 / len(names), dtype=torch.float64)
        return cls(tuple(map(str, names)), even)

    @property
    def no_class(self) -> int:
        """The label that stands for any class."""
        return len(self.names)

    def learn_shares(self, labels: Tensor, is_new: bool) -> None:
        """A model that is trained further has not forgotten its earlier classes."""
        if labels.is_floating_point() or labels.min() < 0 or labels.max() >= len(self.names):
            raise StudyError(f"labels must be whole numbers from 0 to {len(self.names) - 1}")
        shares = labels.cpu().bincount(minlength=len(self.names)).double() / len(labels)
        self.shares = shares if is_new else (self.shares + shares) / 2

    def draw(self, count: int, seed: int) -> Tensor:
        """A label for each sample, from the seed and its index alone.

        The draws are independent, since exact shares would score better than real images do.
        """
        places = torch.rand(count, dtype=torch.float64, generator=seeded_generator(seed, "classes"))
        ends = self.shares.cumsum(0)
        return torch.searchsorted(ends / ends[-1], places, right=True)

    def label_of(self, name: object) -> int:
        """The label of the class with this name. A number is read as a name, not as an index."""
        trained = [each for each, share in zip(self.names, self.shares, strict=True) if share]
        if str(name) not in trained:
            more = f" and {len(trained) - 20} more" if len(trained) > 20 else ""
            known = ", ".join(map(repr, trained[:20])) + more
            raise StudyError(f"the model was trained on no class {str(name)!r}; it has {known}")
        return self.names.index(str(name))


def cluster_labels(images: Tensor) -> Tensor:
    """Each image's cluster, alike in every arm and seed. Cluster 0 is the largest."""
    count = min(max(len(images) // _IMAGES_PER_CLUSTER, 2), MOST_CLUSTERS)
    with seeded("clusters"):
        labels = clusters(principal_components(images).float(), count)
    by_size = labels.bincount().argsort(descending=True, stable=True)
    return by_size.argsort()[labels].to(images.device)
