"""The network that the settings name."""

from torch import nn

from diffusion.core.shapes import Size
from diffusion.networks.unet import UNet
from diffusion.schedules import Schedule
from diffusion.settings import NetworkSettings


def build_network(
    settings: NetworkSettings, size: Size, channels: int, classes: int, schedule: Schedule
) -> nn.Module:
    """A module of `(x, log_snr)`, or with `classes` of `(x, log_snr, labels)`.

    Log-SNRs and labels have a value for each image, or one for all. The result is float32.
    """
    settings.check_attention(size)
    return UNet(settings, size, channels, channels, classes=classes)
