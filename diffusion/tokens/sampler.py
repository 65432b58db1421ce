"""One sampler for every process.

From time t to an earlier s, with k = κ_t / κ_s: P(y|z) ∝ [k·1(y = z) + (1 − k)·π_z]·m_s(p)[y].
So a token either stays, or is drawn afresh from m_s(p).
"""

import math
from collections import deque
from collections.abc import Iterator

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from diffusion.core.errors import StudyError
from diffusion.core.randomness import SampleNoise
from diffusion.tokens.check import check_process
from diffusion.tokens.process import (
    EDGE,
    ForwardProcess,
    TokenNetwork,
    draw_categorical,
    given_positions,
)

_VALUES_PER_CHUNK = 2**20
_GAP = -1


def sample_tokens(
    network: TokenNetwork,
    process: ForwardProcess,
    shape: tuple[int, int],
    steps: int,
    seed: int = 0,
    device: torch.device | str = "cpu",
    prompt: Tensor | ArrayLike | None = None,
    given: Tensor | ArrayLike | None = None,
) -> Tensor:
    """Generate ids of shape (B, L).

    A `prompt` of up to L ids, for all rows or for each, is kept as their start. It has gaps to
    fill wherever it holds the mask, and wherever `given`, which has its shape, is False.
    """
    if min(shape) < 1:
        raise StudyError(f"shape must be (B, L), both 1 or more; got {shape}")
    if prompt is None and given is not None:
        raise StudyError("given marks positions of a prompt, and there is no prompt")
    text = None if prompt is None else _text_with_gaps(process, shape, prompt, given).to(device)
    noise = SampleNoise(seed, range(shape[0]), device)
    return deque(walk_tokens(network, process, shape[1], steps, noise, text), maxlen=1)[0]


def _text_with_gaps(
    process: ForwardProcess,
    shape: tuple[int, int],
    prompt: Tensor | ArrayLike,
    given: Tensor | ArrayLike | None,
) -> Tensor:
    """The prompt as ids (B, L), with `_GAP` at each position that is to be generated."""
    wanted = f"prompt must be token ids in 1 or {shape[0]} equal rows of at most {shape[1]}"
    try:
        ids = torch.atleast_2d(torch.as_tensor(prompt))
    except (TypeError, ValueError, RuntimeError) as error:
        raise StudyError(f"{wanted}: {error}") from error
    fits = ids.ndim == 2 and len(ids) in (1, shape[0]) and ids.shape[1] <= shape[1]
    if not fits or (ids != ids.long()).any():
        raise StudyError(f"{wanted}; got {ids.dtype} of shape {tuple(ids.shape)}")
    ids = ids.long()
    kept = given_positions(torch.ones_like(ids) if given is None else given, ids)
    kept = kept & ~process.is_mask(ids)
    process.check_ids(ids[kept])
    text = torch.full(shape, _GAP, device=ids.device)
    text[:, : ids.shape[1]] = ids.masked_fill(~kept, _GAP)
    return text


def walk_length(process: ForwardProcess, length: int, steps: int) -> tuple[int, int]:
    """The number of blocks, and of steps in each. Blocks share `steps`, rounded up."""
    blocks = math.ceil(length / process.block_length(length))
    return blocks, math.ceil(steps / blocks)


@torch.no_grad()
def walk_tokens(
    network: TokenNetwork,
    process: ForwardProcess,
    length: int,
    steps: int,
    noise: SampleNoise,
    text: Tensor | None = None,
) -> Iterator[Tensor]:
    """Yield the ids after each step. The last are clean. Of a `text`, only the gaps change."""
    if steps < 1:
        raise StudyError(f"steps must be 1 or more, not {steps}")
    check_process(process)
    blocks, steps = walk_length(process, length, steps)
    times = torch.linspace(1 - EDGE, EDGE, steps, dtype=torch.float64)
    keeps = [*process.keep(times).tolist(), 1.0]
    unwritten = process.mask_token_id if blocks > 1 else 0
    if text is None:
        text = torch.full((noise.count, length), _GAP, device=noise.device)
    ids, width = text.masked_fill(text == _GAP, unwritten), process.block_length(length)
    for start in range(0, length, width):
        columns = slice(start, start + width)
        block, gaps = ids[:, columns], text[:, columns] == _GAP
        drawn = draw_categorical(process.prior.to(ids.device), noise.uniform(block.shape[1:]))
        block[:] = torch.where(gaps, drawn, block)
        for t, keep, then in zip(times.tolist(), keeps, keeps[1:], strict=False):
            output = network(ids, torch.full((len(ids),), t, device=ids.device))[:, columns]
            drawn = _step(process, output, block, keep, then, noise.uniform(block.shape[1:]))
            block[:] = torch.where(gaps, drawn, block)
            yield ids.clone()


def _step(
    process: ForwardProcess, output: Tensor, ids: Tensor, keep: float, then: float, uniform: Tensor
) -> Tensor:
    ratio = keep / then
    result, output, uniform = ids.flatten().clone(), output.flatten(0, 1), uniform.flatten()
    redraw = (1 - ratio) * process.noise.to(ids.device)[result]
    # Chunks keep the working copies in the processor's cache, whatever the vocabulary.
    for where in redraw.nonzero()[:, 0].split(max(1, _VALUES_PER_CHUNK // process.vocab_size)):
        z, fresh, u = result[where, None], redraw[where], uniform[where]
        marginal = process.earlier_marginal(output.index_select(0, where), z, keep, then)
        chance = fresh / (fresh + ratio * marginal.gather(-1, z)[:, 0])
        moves = (u < chance).nonzero()[:, 0]
        # Given a move, u / chance is again uniform.
        result[where[moves]] = draw_categorical(marginal[moves], u[moves] / chance[moves])
    return result.view_as(ids)
