"""A small PyTorch library for diffusion, and in `study` a comparison of noise schedules."""

__version__ = "0.2.0.dev0"
