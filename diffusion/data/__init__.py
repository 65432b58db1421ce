"""Images as the study stores them: uint8 arrays of shape (N, H, W, C)."""

from diffusion.data.archives import Dataset, Images, Labels, Samples

__all__ = ["Dataset", "Images", "Labels", "Samples"]
