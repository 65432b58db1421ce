"""One sampler for every process.

From time t to an earlier s, with k = κ_t / κ_s: P(y|z) ∝ [k·1(y = z) + (1 − k)·π_z]·m_s(p)[y].
So a token either stays, or is drawn afresh from m_s(p).
"""

import math
from collections import deque
from collections.abc import Iterator

import torch
from torch import Tensor

from diffusion.core.errors import StudyError
from diffusion.core.randomness import SampleNoise
from diffusion.tokens.check import check_process
from diffusion.tokens.process import EDGE, ForwardProcess, TokenNetwork, draw_categorical

_VALUES_PER_CHUNK = 2**20


def sample_tokens(
    network: TokenNetwork,
    process: ForwardProcess,
    shape: tuple[int, int],
    steps: int,
    seed: int = 0,
    device: torch.device | str = "cpu",
) -> Tensor:
    """Generate ids of shape (B, L)."""
    if min(shape) < 1:
        raise StudyError(f"shape must be (B, L), both 1 or more; got {shape}")
    noise = SampleNoise(seed, range(shape[0]), device)
    return deque(walk_tokens(network, process, shape[1], steps, noise), maxlen=1)[0]


def walk_length(process: ForwardProcess, length: int, steps: int) -> tuple[int, int]:
    """The number of blocks, and of steps in each. Blocks share `steps`, rounded up."""
    blocks = math.ceil(length / process.block_length(length))
    return blocks, math.ceil(steps / blocks)


@torch.no_grad()
def walk_tokens(
    network: TokenNetwork, process: ForwardProcess, length: int, steps: int, noise: SampleNoise
) -> Iterator[Tensor]:
    """Yield the ids after each step. The last are clean."""
    if steps < 1:
        raise StudyError(f"steps must be 1 or more, not {steps}")
    check_process(process)
    blocks, steps = walk_length(process, length, steps)
    times = torch.linspace(1 - EDGE, EDGE, steps, dtype=torch.float64)
    keeps = [*process.keep(times).tolist(), 1.0]
    unwritten = process.mask_token_id if blocks > 1 else 0
    ids = torch.full((noise.count, length), unwritten, device=noise.device)
    for block in ids.split(process.block_length(length), dim=1):
        columns = slice(block.storage_offset(), block.storage_offset() + block.shape[1])
        block[:] = draw_categorical(process.prior.to(ids.device), noise.uniform(block.shape[1:]))
        for t, keep, then in zip(times.tolist(), keeps, keeps[1:], strict=False):
            output = network(ids, torch.full((len(ids),), t, device=ids.device))[:, columns]
            block[:] = _step(process, output, block, keep, then, noise.uniform(block.shape[1:]))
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
