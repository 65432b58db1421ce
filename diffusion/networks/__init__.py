"""The networks that denoise."""

from diffusion.networks.catalogue import NETWORKS, build_network, register_network
from diffusion.networks.unet import UNet

__all__ = ["NETWORKS", "UNet", "build_network", "register_network"]
