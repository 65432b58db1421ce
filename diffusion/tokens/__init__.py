"""Diffusion on sequences of token ids."""

from diffusion.schedules import NoiseSchedule
from diffusion.tokens.built_in import (
    AbsorbingForwardProcess,
    BlockAbsorbingForwardProcess,
    SEDDForwardProcess,
    UniformForwardProcess,
)
from diffusion.tokens.loss import TokenObjective, nll_bound, token_loss
from diffusion.tokens.process import (
    PROCESSES,
    ForwardProcess,
    TokenNetwork,
    build_forward_process,
    register_forward_process,
)
from diffusion.tokens.sampler import sample_tokens, walk_tokens

__all__ = [
    "PROCESSES",
    "AbsorbingForwardProcess",
    "BlockAbsorbingForwardProcess",
    "ForwardProcess",
    "NoiseSchedule",
    "SEDDForwardProcess",
    "TokenNetwork",
    "TokenObjective",
    "UniformForwardProcess",
    "build_forward_process",
    "nll_bound",
    "register_forward_process",
    "sample_tokens",
    "token_loss",
    "walk_tokens",
]
