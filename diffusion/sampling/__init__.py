"""From noise to images: grids, steps, one loop, and what is built on it."""

from diffusion.sampling.editing import edit, inpaint
from diffusion.sampling.grids import Grid, make_grid
from diffusion.sampling.images import generate
from diffusion.sampling.loop import sample, walk
from diffusion.sampling.steps import SAMPLERS

__all__ = ["SAMPLERS", "Grid", "edit", "generate", "inpaint", "make_grid", "sample", "walk"]
