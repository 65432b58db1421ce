"""Images: read from public sets and users' files, and stored as uint8 of shape (N, H, W, C)."""

from diffusion.sources.archives import Dataset, Images, Labels, Samples
from diffusion.sources.loading import check_source, load_dataset
from diffusion.sources.reading import read_images

__all__ = ["Dataset", "Images", "Labels", "Samples", "check_source", "load_dataset", "read_images"]
