"""A statistical check that a process's `forward` adds the noise that the loss assumes."""

from collections.abc import Iterator

import torch
from torch import Tensor

from diffusion.core.errors import StudyError
from diffusion.core.randomness import seeded
from diffusion.tokens.process import EDGE, ForwardProcess

_ROWS, _LENGTH, _BUCKETS = 4096, 128, 16


def check_process(process: ForwardProcess) -> None:
    """Raise a `StudyError` if the loss would not be a true bound. Each process is tried once."""
    if process.is_checked:
        return
    keep = process.schedule.alpha_t(torch.linspace(0, 1, 1001, dtype=torch.float64))
    if not (keep.min() >= 0 and keep.max() <= 1 and keep.diff().max() <= 0 and keep[-1] < keep[0]):
        raise StudyError("alpha_t must stay within [0, 1] and fall from t = 0 to t = 1")
    with seeded("process check"):
        t = torch.linspace(EDGE, 1 - EDGE, 2**17 + 1, dtype=torch.float64)
        slopes, ends = process.decline(t[:-1] + torch.rand(2**17) * t.diff()), process.keep(t)
        if (slopes * t.diff() + ends.diff()).abs().sum() > 1e-3:
            raise StudyError("alpha_t must fall without jumps; interpolate between its steps")
        if fault := next(_faults(process), None):
            raise StudyError(
                f"the loss cannot model {type(process).__name__}: {fault}. Each token must, by "
                "itself, be kept with probability alpha_t or else drawn from noise_distribution()"
            )
    process.is_checked = True


def _faults(process: ForwardProcess) -> Iterator[str]:
    noise, size = process.noise, process.vocab_size
    tokens = process.is_clean.nonzero()[:, 0]
    clean = tokens[torch.randint(len(tokens), (_ROWS, _LENGTH))]
    t = (torch.arange(_ROWS, dtype=torch.float64) + 0.5) / _ROWS
    noisy = process.noised(clean, t)
    if noisy.min() < 0 or noisy.max() >= size or (noise[noisy[noisy != clean]] == 0).any():
        yield "it produces tokens that its noise_distribution() rules out"

    # In a large vocabulary the draws above meet each token too seldom to see that it is spared.
    late = torch.full((len(tokens),), 1 - EDGE, dtype=torch.float64)
    stays = (process.noised(tokens[:, None].repeat(1, 32), late) == tokens[:, None]).all(1)
    if (torch.lerp(noise[tokens], noise.new_ones(()), process.keep(late))[stays] < 0.4).any():
        yield "the share of tokens that it changes is off: it spares some that are not `protected`"

    keep = process.keep(t)[:, None].expand_as(clean)
    chance = keep + (1 - keep) * noise[clean]
    surprise, variance = (noisy == clean).double() - chance, chance * (1 - chance)
    groupings = {
        "time": (t * 8).long()[:, None],
        "token": clean,
        "position": torch.arange(_LENGTH),
    }
    for name, group in groupings.items():
        if _implausible(*(_sum_by(group.expand_as(clean), x) for x in (surprise, variance))):
            yield f"the share of tokens that it changes is off, by {name}"

    for bucket in (torch.arange(size) % _BUCKETS, torch.arange(size) * _BUCKETS // size):
        source = bucket[clean]
        kept, lost, drawn = (
            _sum_by(*pair) for pair in ((source, keep), (source, 1 - keep), (bucket, noise))
        )
        expected = torch.diag(kept) + torch.outer(lost, drawn)
        seen = (source * _BUCKETS + bucket[noisy]).flatten().bincount(minlength=_BUCKETS**2)
        if _implausible(seen.view_as(expected) - expected, expected):
            yield "its replacements do not follow its noise_distribution()"

    # Products of two positions' surprises average zero only if the positions are independent.
    neighbours = surprise[:, 1:] * surprise[:, :-1]
    all_pairs = surprise.sum(1).square() - surprise.square().sum(1)
    for products in (neighbours, all_pairs):
        if _implausible(products.sum(), products.square().sum()):
            yield "it noises positions together"


def _sum_by(group: Tensor, values: Tensor) -> Tensor:
    return group.flatten().bincount(values.flatten(), minlength=_BUCKETS)


def _implausible(deviation: Tensor, variance: Tensor) -> bool:
    """Seven standard errors, and a margin for small counts, which are far from normal."""
    return bool((deviation.abs() > 7 * variance.sqrt() + 7).any())
