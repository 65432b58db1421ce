"""Known harm to images, by degree. What is random comes from torch's global generator."""

import torch
from torch import Tensor

from diffusion.sources import Images
from diffusion.sources.pixels import to_uint8, to_unit_range

_PATCHES_ACROSS = 4


def noised(images: Images, levels: float) -> Images:
    """Add Gaussian noise with a std of `levels`, on the scale of 0 to 255."""
    x = to_unit_range(images)
    return to_uint8(x + levels / 127.5 * torch.randn(x.shape))


def blurred(images: Images, pixels: float) -> Images:
    """Blur by a Gaussian with a std of `pixels`, scaled up if the shorter side is over 32."""
    deviation = pixels * max(1, min(images.shape[1:3]) / 32)
    down, across = (_blur_matrix(side, deviation) for side in images.shape[1:3])
    return to_uint8(down @ to_unit_range(images) @ across.T)


def _blur_matrix(side: int, deviation: float) -> Tensor:
    gaps = torch.arange(side)[:, None] - torch.arange(side)
    weights = (-((gaps / deviation) ** 2) / 2).softmax(1)
    weights[weights < 1e-6] = 0  # Subnormal numbers multiply slowly.
    return weights


def shuffled(images: Images, share: float) -> Images:
    """In each image, this share of a 4 × 4 grid of patches change places."""
    count, channels, across = len(images), images.shape[3], _PATCHES_ACROSS
    height, width = (side // across for side in images.shape[1:3])
    result = torch.tensor(images)
    area = result[:, : across * height, : across * width]
    patches = area.view(count, across, height, across, width, channels)
    places = torch.rand(count, across**2).argsort(1)[:, : round(share * across**2)]
    rows, columns, each = places // across, places % across, torch.arange(count)[:, None]
    patches[each, rows, :, columns] = patches[each, rows, :, columns].roll(1, 1)
    return result.numpy()
