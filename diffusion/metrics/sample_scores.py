"""Samples against held-out images, as one judge sees them."""

from typing import Any

from torch import Tensor

from diffusion.metrics.distances import kernel_distance
from diffusion.metrics.neighbours import precision_recall
from diffusion.metrics.scorer import Scorer
from diffusion.sources import Images, Labels


def score_samples(
    scorer: Scorer, images: Images, levels: int | None = None, asked: Labels | None = None
) -> dict[str, Any]:
    """Every measure of the samples, and the floor: the distance of as many fresh real images.

    With `levels`, real images are first quantised, as a token model's samples are. `asked` are
    the classes that a conditional model was asked for.
    """
    generated, real = scorer.judge.features(scorer.scored(images)), scorer.reference(levels)
    precision, recall = precision_recall(generated, real)
    scores = {
        "n": len(generated),
        "frechet": scorer.distance(generated, levels),
        "floor": scorer.floor(len(generated), levels),
        "kid": kernel_distance(generated, real),
        "precision": precision,
        "recall": recall,
    }
    if asked is not None and (scorer.outcome or {}).get("labels_used"):
        seen = scorer.judge.classify(generated).numpy()
        scores["asked_class"] = float((seen == asked[: len(seen)]).mean())
    if scorer.judge.classes:
        scores |= _class_scores(scorer, generated, levels)
    return scores


def _class_scores(scorer: Scorer, generated: Tensor, levels: int | None) -> dict[str, Any]:
    judge = scorer.judge
    seen, real = judge.classify(generated), judge.classify(scorer.reference(levels))
    shares, real_shares = (
        part.bincount(minlength=len(judge.classes)).double() / len(part) for part in (seen, real)
    )
    # A class that the reference lacks counts as one image of it, so that no weight is zero.
    weights = real_shares.clamp(min=1 / len(real))[seen] / shares[seen]
    return {
        "frechet_balanced": scorer.distance(generated, levels, weights),
        "class_imbalance": float((shares - real_shares).abs().sum() / 2),
        "classes": judge.classes,
        "class_shares": shares.tolist(),
        "real_class_shares": real_shares.tolist(),
    }
