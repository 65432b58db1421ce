"""The forward process: keep a token with probability κ(t), or else draw from a distribution π.

If a clean token has the distribution u, the noisy token has m_t(u) = κ_t·u + (1 − κ_t)·π.
"""

from collections.abc import Callable, Iterable, Mapping, Sized
from functools import cached_property
from typing import Any

import torch
from numpy.typing import ArrayLike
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


def given_positions(given: Tensor | ArrayLike, ids: Tensor) -> Tensor:
    """Booleans in the shape of ids (B, L), from a user's flags for each row or for all rows."""
    flags = torch.as_tensor(given, device=ids.device)
    if flags.shape not in (ids.shape, ids.shape[1:]) or (flags != flags.bool()).any():
        raise StudyError(
            f"given must be True or False for each position, in shape {tuple(ids.shape)} or "
            f"{tuple(ids.shape[1:])}; got {flags.dtype} of shape {tuple(flags.shape)}"
        )
    return flags.bool().expand_as(ids)


class ForwardProcess(nn.Module):
    """Masks tokens, unless a subclass gives another `noise_distribution`.

    A subclass may also write its own `forward`. The loss first checks that the two agree.
    """

    def __init__(self, tokenizer: Sized, schedule: NoiseSchedule) -> None:
        super().__init__()
        self.tokenizer = tokenizer
        self.schedule = schedule
        self._mask_id, pad_id, end_id = (
            getattr(tokenizer, f"{role}_token_id", None) for role in ("mask", "pad", "eos")
        )
        if self._mask_id is not None and (self._mask_id < 0 or self._mask_id == pad_id):
            raise StudyError(
                f"mask_token_id is {self._mask_id}; it must be ≥ 0 and not the padding's"
            )
        named = (self._mask_id, pad_id, *getattr(tokenizer, "all_special_ids", ()))
        special = {token for token in named if token is not None}
        self.vocab_size: int = max([len(tokenizer), *(token + 1 for token in special)])
        # The end of a text is the model's to write, even where the same token serves as padding.
        self.protect(special - {self._mask_id, end_id})

    def protect(self, tokens: Iterable[int]) -> None:
        """Make these the only tokens that are never noised, scored or generated."""
        self.protected = torch.tensor([int(token) for token in tokens], dtype=torch.long)
        pad_id = getattr(self.tokenizer, "pad_token_id", None)
        self.pad_token_id: int | None = pad_id if pad_id in self.protected.tolist() else None
        for token in self.protected.tolist():
            if token == self._mask_id or (token != pad_id and not 0 <= token < self.vocab_size):
                raise StudyError(f"cannot protect id {token}: it is the mask, or not a token")
        every = torch.arange(self.vocab_size)
        unmodelled = self.is_protected(every) | self.is_mask(every)
        self.is_clean = (every < len(self.tokenizer)) & ~unmodelled
        if not self.is_clean.any():
            raise StudyError("every token is protected or the mask, so none is left to model")
        self.is_checked = False
        vars(self).pop("noise", None)  # The cached distribution may depend on `is_clean`.

    @property
    def mask_token_id(self) -> int:
        if self._mask_id is None:
            raise StudyError(
                f"{type(self).__name__} masks tokens, and the tokenizer has no mask_token_id; "
                "add a mask token, or use the uniform process"
            )
        return int(self._mask_id)

    def noise_distribution(self) -> Tensor:
        """π, of shape (vocab_size,): what a token that is not kept turns into."""
        return one_hot(torch.tensor(self.mask_token_id), self.vocab_size)

    @torch.no_grad()
    def forward(self, input_ids: Tensor, t: Tensor) -> Tensor | tuple[Tensor, ...]:
        """Noise ids (B, L) at times (B,). Extras may follow the noised ids in a tuple."""
        return self.replace(input_ids, self.schedule.alpha_t(t)[:, None])

    def replace(self, ids: Tensor, keep: Tensor) -> Tensor:
        """Draw from π in place of each token with probability 1 − keep, unless it is protected."""
        uniform = torch.rand(ids.shape, dtype=torch.float64, device=ids.device)
        lost = (uniform >= keep) & ~self.is_protected(ids)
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

    def is_mask(self, ids: Tensor) -> Tensor:
        return torch.zeros_like(ids).bool() if self._mask_id is None else ids == self._mask_id

    def is_protected(self, ids: Tensor) -> Tensor:
        return torch.isin(ids, self.protected.to(ids.device))

    def is_padding(self, ids: Tensor) -> Tensor:
        """Where a plugin's `forward` must add no noise: at padding, and all else protected."""
        return self.is_protected(ids)

    def check_ids(self, ids: Tensor) -> None:
        """Refuse ids that clean text cannot hold."""
        inside = ids.clamp(0, self.vocab_size - 1)
        known = self.is_clean.to(ids.device)[inside] | self.is_protected(inside)
        if len(wrong := ids[~known | (ids != inside)]):
            raise StudyError(f"clean data holds id {int(wrong[0])}: the mask, or not a token")

    def block_length(self, length: int) -> int:
        """How many positions are generated together. Blocks run left to right."""
        return length

    def noised(self, ids: Tensor, t: Tensor) -> Tensor:
        """The ids alone, every position at time t and protected tokens untouched."""
        result = self(ids.clone(), t)
        return torch.where(
            self.is_protected(ids), ids, result[0] if isinstance(result, tuple) else result
        )

    def clean_logits(self, output: Tensor) -> Tensor:
        """Rows of the network's output, with the mask and protected tokens ruled out."""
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


def register_forward_process[Process: type[ForwardProcess]](
    name: str,
) -> Callable[[Process], Process]:
    def register(process: Process) -> Process:
        PROCESSES.add(name, process)
        return process

    return register


def build_forward_process(
    config: Mapping[str, Any],
    tokenizer: Sized,
    schedule: NoiseSchedule,
    protected: Iterable[int] | None = None,
) -> ForwardProcess:
    """Build the process that `config["name"]` names. Its other keys are the process's options.

    By default the tokenizer's special tokens are `protected`, except the end of a text.
    """
    options = dict(config)
    name = str(options.pop("name", ""))
    process: ForwardProcess = PROCESSES.build(name, (tokenizer, schedule), options)
    if protected is not None:
        process.protect(protected)
    _ = process.noise  # Fails here, not in training, if the tokenizer does not suit it.
    return process
