"""What really made a result."""

import torch

from diffusion import __version__
from diffusion.core.hardware import Hardware


def made_by(hardware: Hardware) -> dict[str, str]:
    return {"version": __version__, "torch": str(torch.__version__), **hardware.description()}
