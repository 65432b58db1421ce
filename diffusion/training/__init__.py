"""One trainer for denoisers, token models and judges."""

from diffusion.training.trainer import Objective, Trainer

__all__ = ["Objective", "Trainer"]
