"""Known harm to images, by degree. What is random comes from torch's global generator."""

import torch

from diffusion.sources import Images
from diffusion.sources.pixels import to_uint8, to_unit_range

_PATCHES_ACROSS = 4


def noised(images: Images, levels: float) -> Images:
    """With Gaussian noise whose deviation is so many of the 255 levels."""
    x = to_unit_range(images)
    return to_uint8(x + levels / 127.5 * torch.randn(x.shape))


def blurred(images: Images, pixels: float) -> Images:
    """By a Gaussian of this deviation. Beyond 32 pixels, it grows with the image."""
    size = images.shape[1]
    gaps = torch.arange(size)[:, None] - torch.arange(size)
    weights = (-((gaps / (pixels * max(1, size / 32))) ** 2) / 2).softmax(1)
    weights[weights < 1e-6] = 0  # Subnormal numbers multiply slowly.
    return to_uint8(weights @ to_unit_range(images) @ weights.T)


def shuffled(images: Images, share: float) -> Images:
    """In each image, this share of a 4 × 4 grid of patches change places."""
    count, size, _, channels = images.shape
    across, side = _PATCHES_ACROSS, size // _PATCHES_ACROSS
    result = torch.tensor(images)
    area = result[:, : across * side, : across * side]
    patches = area.view(count, across, side, across, side, channels)
    places = torch.rand(count, across**2).argsort(1)[:, : round(share * across**2)]
    rows, columns, each = places // across, places % across, torch.arange(count)[:, None]
    patches[each, rows, :, columns] = patches[each, rows, :, columns].roll(1, 1)
    return result.numpy()
