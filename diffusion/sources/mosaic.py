"""Many images as one."""

import math

import numpy as np

from diffusion.sources.archives import Images


def mosaic(images: Images) -> Images:
    """Lay out (rows, columns, H, W, C) images with a white line between them."""
    framed = np.pad(images, [(0, 0), (0, 0), (0, 1), (0, 1), (0, 0)], constant_values=255)
    rows, columns, height, width, channels = framed.shape
    return framed.swapaxes(1, 2).reshape(rows * height, columns * width, channels)[:-1, :-1]


def square_mosaic(images: Images) -> Images:
    columns = math.ceil(math.sqrt(len(images)))
    filled = np.pad(images, [(0, -len(images) % columns), *[(0, 0)] * 3], constant_values=255)
    return mosaic(filled.reshape(-1, columns, *images.shape[1:]))
