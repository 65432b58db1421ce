"""A small PyTorch library for comparing diffusion noise schedules."""
