"""The forward process: keep a token with probability κ(t), or else draw from a distribution π.

For a distribution u over clean tokens, m_t(u) = κ_t·u + (1 − κ_t)·π is that of the noisy token.
"""

from collections.abc import Callable, Mapping, Sized
from functools import cached_property
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot

from diffusion.core.errors import StudyError
from diffusion.core.registry import Registry
from diffusion.schedules import NoiseSchedule

TokenNetwork = Callable[[Tensor, Tensor], Tensor]
"""Noisy ids (B, L) and times (B,) to logits (B, L, V)."""

EDGE = 1e-4
"""The chain runs over [EDGE, 1 − EDGE], since its rates are infinite at 0 and 1."""

LOG_ZERO = -1e9
"""Stands for log 0, so that 0·log 0 is 0."""


def draw_categorical(weights: Tensor, uniform: Tensor) -> Tensor:
    """Invert the CDF of (V,) or (N, V) weights, in float64 so that rare tokens stay reachable."""
    cumulative = weights.double().cumsum(-1)
    thresholds = (uniform if weights.ndim == 1 else uniform[:, None]) * cumulative[..., -1:]
    return torch.searchsorted(cumulative, thresholds, right=True).view_as(uniform)


class ForwardProcess(nn.Module):
    """Masks tokens, unless a subclass gives another `noise_distribution`.

    A subclass may also write its own `forward`. The loss first checks that the two agree.
    """

    def __init__(self, tokenizer: Sized, schedule: NoiseSchedule) -> None:
        super().__init__()
        self.tokenizer = tokenizer
        self.schedule = schedule
        self.pad_token_id: int | None = getattr(tokenizer, "pad_token_id", None)
        mask_id: int | None = getattr(tokenizer, "mask_token_id", None)
        if mask_id is not None and (mask_id < 0 or mask_id == self.pad_token_id):
            raise StudyError(f"mask_token_id is {mask_id}; it must be ≥ 0 and not the padding's")
        special = [token for token in (mask_id, self.pad_token_id) if token is not None]
        self.vocab_size = max([len(tokenizer), *(token + 1 for token in special)])
        self.is_clean = torch.arange(self.vocab_size) < len(tokenizer)
        self.is_clean[special] = False
        self.is_checked = False

    @property
    def mask_token_id(self) -> int:
        mask_id: int | None = getattr(self.tokenizer, "mask_token_id", None)
        if mask_id is None:
            raise StudyError(
                f"{type(self).__name__} masks tokens, and the tokenizer has no mask_token_id; "
                "add a mask token, or use the uniform process"
            )
        return mask_id

    def noise_distribution(self) -> Tensor:
        """π, of shape (vocab_size,): what a token that is not kept turns into."""
        return one_hot(torch.tensor(self.mask_token_id), self.vocab_size)

    @torch.no_grad()
    def forward(self, input_ids: Tensor, t: Tensor) -> Tensor | tuple[Tensor, ...]:
        """Noise ids (B, L) at times (B,). Extras may follow the noised ids in a tuple."""
        return self.replace(input_ids, self.schedule.alpha_t(t)[:, None])

    def replace(self, ids: Tensor, keep: Tensor) -> Tensor:
        """Draw from π in place of each token with probability 1 − keep, sparing padding."""
        uniform = torch.rand(ids.shape, dtype=torch.float64, device=ids.device)
        lost = (uniform >= keep) & ~self.is_padding(ids)
        drawn = draw_categorical(self.noise.to(ids.device), torch.rand_like(uniform[lost]))
        return ids.masked_scatter(lost, drawn.to(ids.dtype))

    @cached_property
    def noise(self) -> Tensor:
        noise = self.noise_distribution().double().cpu()
        if noise.shape != (self.vocab_size,) or noise.min() < 0 or not abs(noise.sum() - 1) < 1e-4:
            raise StudyError(
                f"{type(self).__name__}.noise_distribution must give {self.vocab_size} "
                "probabilities that sum to 1"
            )
        if self.pad_token_id is not None and noise[self.pad_token_id] > 0:
            raise StudyError(f"{type(self).__name__} must not use the padding token as noise")
        return noise / noise.sum()

    @property
    def prior(self) -> Tensor:
        """The distribution that sampling starts from: π, and a flat guess for what is kept."""
        keep = self.keep(torch.tensor([1 - EDGE]))
        return keep * self.is_clean / self.is_clean.sum() + (1 - keep) * self.noise

    def keep(self, t: Tensor) -> Tensor:
        """κ(t) in float64, held off 0 and 1 so that its logs are finite."""
        return self.schedule.alpha_t(t.double()).double().clamp(1e-30, 1 - 1e-12)

    def decline(self, t: Tensor) -> Tensor:
        """−κ′(t), by a central difference, which asks nothing of a schedule but `alpha_t`."""
        return (self.keep(t.double() - 1e-6) - self.keep(t.double() + 1e-6)) / 2e-6

    def is_padding(self, ids: Tensor) -> Tensor:
        return ids == (-1 if self.pad_token_id is None else self.pad_token_id)

    def block_length(self, length: int) -> int:
        """How many positions are generated together. Blocks run left to right."""
        return length

    def noised(self, ids: Tensor, t: Tensor) -> Tensor:
        """The ids alone, every position at time t and padding untouched."""
        result = self(ids.clone(), t)
        return torch.where(
            self.is_padding(ids), ids, result[0] if isinstance(result, tuple) else result
        )

    def clean_logits(self, output: Tensor) -> Tensor:
        """Rows of the network's output, with mask and padding ruled out."""
        if output.shape[-1] < self.vocab_size:
            raise StudyError(
                f"the network gives {output.shape[-1]} logits a position; "
                f"the vocabulary needs {self.vocab_size}"
            )
        logits = output[..., : self.vocab_size].float().clamp(min=LOG_ZERO)
        return logits.masked_fill_(~self.is_clean.to(output.device), LOG_ZERO)

    def log_scores(self, output: Tensor, noisy: Tensor, keep: Tensor) -> Tensor:
        """log S_y = log m_t(p)[y] / m_t(p)[z], from outputs (N, V), tokens z and κ_t (N, 1)."""
        log_noise = self.noise.log().clamp(min=LOG_ZERO).to(output.device, torch.float32)
        log_marginal = torch.logaddexp(
            self.clean_logits(output).log_softmax(-1) + keep.log().float(),
            log_noise + (-keep).log1p().float(),
        )
        return log_marginal - log_marginal.gather(-1, noisy)

    def earlier_marginal(self, output: Tensor, noisy: Tensor, keep: float, then: float) -> Tensor:
        """m_s(p) at the earlier time s, where κ is `then`, from outputs (N, V) at κ_t = `keep`."""
        probs = self.clean_logits(output).softmax(-1)
        return probs.mul_(then).add_((1 - then) * self.noise.to(probs))


PROCESSES: Registry[type[ForwardProcess]] = Registry("forward process")

_Process = TypeVar("_Process", bound=type[ForwardProcess])


def register_forward_process(name: str) -> Callable[[_Process], _Process]:
    def register(process: _Process) -> _Process:
        PROCESSES.add(name, process)
        return process

    return register


def build_forward_process(
    config: Mapping[str, Any], tokenizer: Sized, schedule: NoiseSchedule
) -> ForwardProcess:
    """Build the process that `config["name"]` names. Its other keys are the process's options."""
    options = dict(config)
    name = str(options.pop("name", ""))
    process: ForwardProcess = PROCESSES.build(name, (tokenizer, schedule), options)
    _ = process.noise  # Fails here, not in training, if the tokenizer does not suit it.
    return process
