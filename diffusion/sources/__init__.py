"""Reading datasets: public ones by name, and users' folders, .npz files and IDX files."""

from diffusion.sources.loading import check_source, load_dataset, read_images

__all__ = ["check_source", "load_dataset", "read_images"]
