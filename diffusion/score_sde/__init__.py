"""Score models over SDEs, after Song et al. 2021 (arXiv:2011.13456)."""

from diffusion.schedules import VESDE, VPSDE, SubVPSDE
from diffusion.score_sde.config import ScoreSDEConfig
from diffusion.score_sde.model import (
    ScoreSDEModel,
    ScoreSDEOutput,
    score_sde_subvp,
    score_sde_ve,
    score_sde_vp,
)

__all__ = [
    "VESDE",
    "VPSDE",
    "ScoreSDEConfig",
    "ScoreSDEModel",
    "ScoreSDEOutput",
    "SubVPSDE",
    "score_sde_subvp",
    "score_sde_ve",
    "score_sde_vp",
]
