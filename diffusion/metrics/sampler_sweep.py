"""What each sampler gets out of one model, for a given number of network evaluations."""

from collections.abc import Iterator, Sequence
from typing import Any

from diffusion.core.hardware import Hardware
from diffusion.metrics.scorer import Scorer
from diffusion.models import ImageModel
from diffusion.sampling import SAMPLERS, generate
from diffusion.sampling.steps import steps_within
from diffusion.settings import SampleSettings


def sweep_samplers(
    model: ImageModel,
    settings: SampleSettings,
    budgets: Sequence[int],
    scorers: Sequence[Scorer],
    seed: int,
    hardware: Hardware,
) -> Iterator[dict[str, Any]]:
    """Yield the distance for each sampler, budget and judge, always from the same noise."""
    for budget in budgets:
        for sampler in SAMPLERS:
            changes = {"sampler": sampler, "steps": steps_within(sampler, budget)}
            images = generate(model, settings.model_copy(update=changes), seed, hardware).images
            for scorer in scorers:
                distance = scorer.distance(scorer.judge.features(scorer.scored(images)))
                yield {
                    "sampler": sampler,
                    "evaluations": budget,
                    "judge": scorer.label,
                    "frechet": distance,
                }
