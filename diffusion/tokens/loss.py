"""One loss for every process: the continuous-time bound on negative log-likelihood.

At a position with clean token x and noisy token z, its rate is
(−κ′/κ)·π_z·Σ_{y≠z} [S_y − R_y + R_y·log(R_y / S_y)], with R_y = q(y|x) / q(z|x) and the model's
scores S. This is the score entropy. Under masking it equals the cross-entropy at masked
positions, times −κ′/(1 − κ).
"""

from dataclasses import dataclass

import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch.special import xlogy

from diffusion.core.errors import StudyError
from diffusion.core.randomness import spread_quantiles
from diffusion.tokens.check import check_process
from diffusion.tokens.process import EDGE, ForwardProcess, TokenNetwork, given_positions


@dataclass(frozen=True)
class TokenObjective:
    """The loss in two halves, so that a trainer can share a noised batch between processes."""

    process: ForwardProcess

    def corrupt(
        self, ids: Tensor, t: Tensor | None = None, given: Tensor | ArrayLike | None = None
    ) -> tuple[Tensor, ...]:
        """Return clean ids, noisy ids, times, and the weight of each position in the loss.

        Positions that are `given` stay clean and have no weight, like protected tokens.
        """
        process = self.process
        check_process(process)
        if ids.device.type == "mps":
            raise StudyError("tokens are drawn in float64, which MPS lacks; use the CPU")
        ids = ids.long()
        if ids.ndim != 2 or ids.numel() == 0:
            raise StudyError(f"ids must have shape (B, L) and not be empty; got {tuple(ids.shape)}")
        process.check_ids(ids)
        if t is None:
            t = EDGE + (1 - 2 * EDGE) * spread_quantiles(len(ids)).to(ids.device)
        t = t.clamp(EDGE, 1 - EDGE)
        weight = _modelled(process, ids, given)
        noisy = torch.where(weight, process.noised(ids, t), ids)
        length = ids.shape[1]
        block = torch.arange(length, device=ids.device) // process.block_length(length)
        blocks = (length - 1) // process.block_length(length) + 1
        if blocks > 1:
            # One random block is scored for all. As in sampling, the blocks before it are clean
            # and the blocks after it masked.
            chosen = torch.randint(blocks, (len(ids), 1), device=ids.device)
            noisy = torch.where(block < chosen, ids, noisy)
            noisy = noisy.masked_fill((block > chosen) & weight, process.mask_token_id)
            weight = weight & (block == chosen)
        return ids, noisy, t, weight * blocks

    def loss(self, network: TokenNetwork, *corrupted: Tensor) -> Tensor:
        """Nats per position, averaged over the batch."""
        return self.nats(network, *corrupted).mean() / corrupted[0].shape[1]

    def nats(
        self, network: TokenNetwork, ids: Tensor, noisy: Tensor, t: Tensor, weight: Tensor
    ) -> Tensor:
        """The rate at times t, summed over each sequence."""
        process, noise = self.process, self.process.noise.to(ids.device)
        rows, output, x, z, weight = _open_positions(process, network, ids, noisy, t, weight)
        keep = process.keep(t)[rows]
        rate = process.decline(t)[rows] / keep
        log_scores = process.log_scores(output, z[:, None], keep[:, None])

        q_z = keep * (x == z) + (1 - keep) * noise[z]
        q_log_scores = keep * log_scores.gather(-1, x[:, None])[:, 0]
        with torch.autocast(ids.device.type, enabled=False):
            q_log_scores = q_log_scores + (1 - keep) * (log_scores @ noise.float())
        # The term for y = z is zero, so the sums can run over all y.
        relative = _negative_entropy(noise, keep, x) - q_z.log() - q_log_scores
        entropy = log_scores.exp().sum(-1) + (relative - 1) / q_z
        return _sum_rows(rows, weight * rate * noise[z] * entropy, len(ids))


def token_loss(
    network: TokenNetwork,
    process: ForwardProcess,
    input_ids: Tensor,
    t: Tensor | None = None,
    given: Tensor | ArrayLike | None = None,
) -> Tensor:
    """The loss to train on, in nats for each sequence: shape (B,)."""
    objective = TokenObjective(process)
    return objective.nats(network, *objective.corrupt(input_ids, t, given))


@torch.no_grad()
def nll_bound(
    network: TokenNetwork,
    process: ForwardProcess,
    input_ids: Tensor,
    given: Tensor | ArrayLike | None = None,
) -> Tensor:
    """An unbiased estimate of an upper bound on −log p, in nats for each sequence: shape (B,).

    It adds the chain's two ends to the loss, so it holds for schedules that stop short of 0 or 1.
    p is conditional on the protected tokens and on the positions that are `given`.
    """
    chain = (1 - 2 * EDGE) * token_loss(network, process, input_ids, given=given)
    ids = input_ids.long()
    modelled = _modelled(process, ids, given)
    return chain + _last_step(network, process, ids, modelled) + _first_step(process, ids, modelled)


def _modelled(process: ForwardProcess, ids: Tensor, given: Tensor | ArrayLike | None) -> Tensor:
    """The positions that are noised and scored."""
    free = ~process.is_protected(ids)
    return free if given is None else free & ~given_positions(given, ids)


def _first_step(process: ForwardProcess, ids: Tensor, modelled: Tensor) -> Tensor:
    """The KL divergence from the noisiest tokens to the prior."""
    noise, prior = process.noise.to(ids.device), process.prior.to(ids.device)
    keep = process.keep(torch.tensor([1 - EDGE], device=ids.device))
    cross = keep * prior[ids].log() + (1 - keep) * xlogy(noise, prior).sum()
    divergence: Tensor = _negative_entropy(noise, keep, ids) - cross
    return divergence.masked_fill(~modelled, 0).sum(1).float()


def _last_step(
    network: TokenNetwork, process: ForwardProcess, ids: Tensor, modelled: Tensor
) -> Tensor:
    """−log of the chance that the sampler's last step lands on the clean tokens."""
    t = torch.full((len(ids),), EDGE, dtype=torch.float64, device=ids.device)
    corrupted = TokenObjective(process).corrupt(ids, t, ~modelled)
    rows, output, x, z, weight = _open_positions(process, network, *corrupted)
    keep = float(process.keep(t)[0])
    probs = process.earlier_marginal(output, z[:, None], keep, 1.0)
    p_x, p_z = (probs.gather(-1, token[:, None])[:, 0].double() for token in (x, z))
    redraw = (1 - keep) * process.noise.to(ids.device)[z]
    landing = (keep * (x == z) + redraw) * p_x / (keep * p_z + redraw)
    return _sum_rows(rows, -weight * landing.log(), len(ids))


def _open_positions(
    process: ForwardProcess,
    network: TokenNetwork,
    ids: Tensor,
    noisy: Tensor,
    t: Tensor,
    weight: Tensor,
) -> tuple[Tensor, ...]:
    """Row, output, clean token, noisy token and weight wherever the token may be noise."""
    is_open = (process.noise.to(ids.device)[noisy] > 0) & (weight > 0)
    where = is_open.flatten().nonzero()[:, 0]
    parts = (network(noisy, t.float()), ids, noisy, weight)
    return where // ids.shape[1], *(part.flatten(0, 1).index_select(0, where) for part in parts)


def _negative_entropy(noise: Tensor, keep: Tensor, x: Tensor) -> Tensor:
    """Σ_y q(y|x)·log q(y|x), without a row of length V for each position."""
    lost = 1 - keep
    redrawn = lost * noise[x]
    everywhere: Tensor = xlogy(lost, lost) + lost * xlogy(noise, noise).sum()
    return everywhere - redrawn.xlogy(redrawn) + (keep + redrawn).xlogy(keep + redrawn)


def _sum_rows(rows: Tensor, values: Tensor, count: int) -> Tensor:
    return values.new_zeros(count).index_add(0, rows, values).float()
