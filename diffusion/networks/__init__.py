"""The networks that denoise."""

from diffusion.networks.catalogue import build_network
from diffusion.networks.unet import UNet

__all__ = ["UNet", "build_network"]
