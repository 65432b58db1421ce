"""How good samples and models are, and the judges through whose eyes samples are scored."""

from diffusion.metrics.distances import frechet_distance, kernel_distance
from diffusion.metrics.likelihood import bits_per_dim
from diffusion.metrics.neighbours import nearest_distances, precision_recall

__all__ = [
    "bits_per_dim",
    "frechet_distance",
    "kernel_distance",
    "nearest_distances",
    "precision_recall",
]
