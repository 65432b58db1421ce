"""Many images as one."""

import math
from collections.abc import Sequence

import numpy as np

from diffusion.sources.archives import Images
from diffusion.sources.pictures import with_like_channels


def mosaic(images: Images) -> Images:
    """Lay out (rows, columns, H, W, C) images with a white line between them."""
    framed = np.pad(images, [(0, 0), (0, 0), (0, 1), (0, 1), (0, 0)], constant_values=255)
    rows, columns, height, width, channels = framed.shape
    return framed.swapaxes(1, 2).reshape(rows * height, columns * width, channels)[:-1, :-1]


def sheet(images: Sequence[Images]) -> Images:
    """Images of any sizes, each in the corner of a cell that holds the largest."""
    images = with_like_channels(images)
    cells = np.full((len(images), *np.max([image.shape for image in images], 0)), 255, np.uint8)
    for cell, image in zip(cells, images, strict=True):
        cell[: image.shape[0], : image.shape[1]] = image
    return square_mosaic(cells)


def square_mosaic(images: Images) -> Images:
    columns = math.ceil(math.sqrt(len(images)))
    filled = np.pad(images, [(0, -len(images) % columns), *[(0, 0)] * 3], constant_values=255)
    return mosaic(filled.reshape(-1, columns, *images.shape[1:]))
