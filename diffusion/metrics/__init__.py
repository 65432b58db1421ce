"""How good samples and models are, and the judges through whose eyes samples are scored."""

from diffusion.metrics.comparison import compare_arms
from diffusion.metrics.copying import calibrate_copying, copied_share, nearest_pairs
from diffusion.metrics.distances import frechet_distance, kernel_distance
from diffusion.metrics.judges import check_judge, register_judge
from diffusion.metrics.likelihood import bits_per_dim
from diffusion.metrics.neighbours import nearest_distances, precision_recall
from diffusion.metrics.sample_scores import score_samples
from diffusion.metrics.scorer import Scorer, load_judge, prepare_judge, stored_judges

__all__ = [
    "Scorer",
    "bits_per_dim",
    "calibrate_copying",
    "check_judge",
    "compare_arms",
    "copied_share",
    "frechet_distance",
    "kernel_distance",
    "load_judge",
    "nearest_distances",
    "nearest_pairs",
    "precision_recall",
    "prepare_judge",
    "register_judge",
    "score_samples",
    "stored_judges",
]
