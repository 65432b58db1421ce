"""Feature nets: the small classifiers through whose eyes samples are scored."""

from diffusion.judges.judge import Judge
from diffusion.judges.learning import train_judge

__all__ = ["Judge", "train_judge"]
