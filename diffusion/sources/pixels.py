"""The conversions that real and generated images share."""

import torch
from torch import Tensor

from diffusion.sources.archives import Images


def to_unit_range(images: Tensor | Images) -> Tensor:
    """uint8 (N, H, W, C) to float32 (N, C, H, W) in [-1, 1]."""
    return torch.as_tensor(images).permute(0, 3, 1, 2) / 127.5 - 1


def to_uint8(x: Tensor) -> Images:
    """The inverse of `to_unit_range`. Values beyond [-1, 1] saturate."""
    return ((x + 1) * 127.5).round().clamp(0, 255).byte().permute(0, 2, 3, 1).cpu().numpy()


def to_levels(images: Tensor | Images, levels: int) -> Tensor:
    """Each pixel's nearest of `levels` evenly spaced values, as an index."""
    return (torch.as_tensor(images) * ((levels - 1) / 255)).round().long()


def from_levels(indices: Tensor, levels: int) -> Images:
    return (indices * (255 / (levels - 1))).round().byte().cpu().numpy()


def quantised(images: Images, levels: int | None) -> Images:
    if levels is None:
        return images
    return from_levels(to_levels(torch.arange(256), levels), levels)[images]


def images_per_batch(images_shape: tuple[int, ...], device: torch.device) -> int:
    """A batch whose activations stay in a CPU's cache, or that keeps an accelerator busy."""
    pixels = 200_704 if device.type == "cpu" else 1_605_632
    return max(1, pixels // (images_shape[1] * images_shape[2]) // 32) * 32
