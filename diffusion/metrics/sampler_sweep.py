"""What each sampler gets out of one model, for a given number of network evaluations."""

from collections.abc import Iterator, Sequence
from typing import Any

from diffusion.core.hardware import Hardware
from diffusion.metrics.distances import frechet_distance
from diffusion.metrics.judges import Judge
from diffusion.metrics.sample_scores import scored_images
from diffusion.models import ImageModel
from diffusion.sampling import SAMPLERS, generate
from diffusion.sampling.steps import steps_within
from diffusion.settings import SampleSettings
from diffusion.sources import Dataset


def sweep_samplers(
    model: ImageModel,
    settings: SampleSettings,
    budgets: Sequence[int],
    judges: Sequence[Judge],
    dataset: Dataset,
    seed: int,
    hardware: Hardware,
) -> Iterator[dict[str, Any]]:
    """Yield the distance for each sampler, budget and judge, always from the same noise."""
    real: dict[Judge, Any] = {}
    for budget in budgets:
        for sampler in SAMPLERS:
            changes = {"sampler": sampler, "steps": steps_within(sampler, budget)}
            images = generate(model, settings.model_copy(update=changes), seed, hardware).images
            for judge in judges:
                scored, held_out = scored_images(judge, dataset, images)
                if judge not in real:
                    real[judge] = judge.features(held_out)
                distance = frechet_distance(judge.features(scored), real[judge])
                yield {
                    "sampler": sampler,
                    "evaluations": budget,
                    "judge": judge.kind,
                    "frechet": distance,
                }
