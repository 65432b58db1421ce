"""A network together with its schedule or process, and its checkpoint."""

from diffusion.models.checkpoints import load_model, save_model
from diffusion.models.export import export_model
from diffusion.models.image_models import GaussianModel, ImageModel, TokenModel, build_model

__all__ = [
    "GaussianModel",
    "ImageModel",
    "TokenModel",
    "build_model",
    "export_model",
    "load_model",
    "save_model",
]
