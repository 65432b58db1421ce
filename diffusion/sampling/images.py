"""Many images from a trained model, in batches that processes share."""

import math
from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor

from diffusion.core.bars import progress_bar
from diffusion.core.hardware import Hardware
from diffusion.core.randomness import SampleNoise, batch_ranges
from diffusion.core.shapes import sides
from diffusion.models import GaussianModel, ImageModel, TokenModel
from diffusion.sampling.grids import make_grid
from diffusion.sampling.loop import starting_noise, walk
from diffusion.sampling.threads import run_on_threads
from diffusion.settings import SampleSettings
from diffusion.sources import Images, Samples
from diffusion.sources.pixels import to_uint8
from diffusion.tokens.check import check_process
from diffusion.tokens.sampler import walk_length, walk_tokens
from diffusion.training import ranks

_FRAMES, _FOLLOWED = 10, 4

_Chain = tuple[
    Callable[[SampleNoise, Tensor | None], Iterator[Tensor]], int, Callable[[Tensor], Images]
]
"""A function that yields a batch's states, their number, and a function from a state to images."""


def generate(
    model: ImageModel,
    settings: SampleSettings,
    seed: int = 0,
    hardware: Hardware | None = None,
    label: str | int | None = None,
) -> Samples:
    """A conditional model draws the class named `label`, or else all in the data's shares."""
    labels = model.labels(settings.n, label, settings.guidance)
    if model.classes and labels is None:
        labels = model.classes.draw(settings.n, seed)
    return generate_for(labels, model, settings, seed, model.suitable(hardware))


def generate_for(
    labels: Tensor | None,
    model: ImageModel,
    settings: SampleSettings,
    seed: int,
    hardware: Hardware,
) -> Samples:
    if isinstance(model, TokenModel):
        states, count, as_images = _token_chain(model, settings, hardware)
    else:
        states, count, as_images = _gaussian_chain(model, settings, hardware)
    images = np.zeros((settings.n, *model.image_shape), np.uint8)
    batches = batch_ranges(range(settings.n), model.batch_size(hardware))
    mine = batches[ranks.rank() :: ranks.world_size()]
    frame_steps = np.linspace(0, count - 1, _FRAMES).round()
    frames = np.zeros((_FRAMES, *images[:_FOLLOWED].shape), np.uint8)

    def draw(batch: range) -> Iterator[object]:
        asked = None if labels is None else labels[batch.start : batch.stop]
        for step, state in enumerate(states(SampleNoise(seed, batch, hardware.device), asked)):
            if batch.start == 0 and step in frame_steps:
                frames[frame_steps == step] = as_images(state[:_FOLLOWED])
            yield bar.update()
        images[batch.start : batch.stop] = as_images(state)

    with progress_bar("sampling", len(mine) * count, shown=ranks.rank() == 0) as bar:
        run_on_threads(draw, mine, hardware.device)
    # Each rank holds zeros in place of the others' images.
    for array in (images, frames):
        ranks.sum_over_ranks(torch.from_numpy(array))
    return Samples(images, frames, None if labels is None else labels.numpy())


def _gaussian_chain(model: GaussianModel, settings: SampleSettings, hardware: Hardware) -> _Chain:
    sampler, steps = settings.solver(model.schedule.T)
    grid = make_grid(model.schedule, steps, settings.grid)
    denoiser = model.denoiser(hardware)

    def states(noise: SampleNoise, labels: Tensor | None) -> Iterator[Tensor]:
        x = starting_noise(noise, (model.channels, *sides(model.size)), grid, sampler)
        denoise = denoiser.given(labels, settings.guidance)
        return walk(denoise, x, grid.levels, noise, sampler, settings.clamp)

    return states, len(grid.levels) + 1, to_uint8


def _token_chain(model: TokenModel, settings: SampleSettings, hardware: Hardware) -> _Chain:
    length, steps = math.prod(model.image_shape), settings.steps or model.settings.T
    network = model.frozen_network(hardware)
    check_process(model.process)  # Once, before threads could race to do it.
    blocks, steps_per_block = walk_length(model.process, length, steps)

    def states(noise: SampleNoise, labels: Tensor | None) -> Iterator[Tensor]:
        return walk_tokens(network, model.process, length, steps, noise)

    return states, blocks * steps_per_block, model.decode
