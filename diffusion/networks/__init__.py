"""The U-Net that every model uses."""

from diffusion.networks.unet import UNet

__all__ = ["UNet"]
