"""One trainer for denoisers, token models and feature nets."""

from diffusion.training.trainer import Objective, Trainer

__all__ = ["Objective", "Trainer"]
