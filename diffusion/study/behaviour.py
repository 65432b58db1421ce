"""How the library behaves, seen in a very short trial run: float32, on the CPU, on made-up images.

Each result of the trial is reduced to three numbers, its sketch. Stored work is tied to the
sketches and not to the source, so a refactor reruns nothing, and a changed formula reruns its arms.
"""

import math
from functools import cache

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch.nn.utils import parameters_to_vector

from diffusion.core.errors import StudyError
from diffusion.core.hardware import choose_hardware
from diffusion.core.randomness import seeded
from diffusion.core.registry import split_choice
from diffusion.gaussian.loss import weighting_options
from diffusion.metrics import copied_share, judges, prepare_judge
from diffusion.metrics.examination import DAMAGES
from diffusion.metrics.model_scores import score_model
from diffusion.metrics.sample_scores import score_samples
from diffusion.models import ImageModel, build_model
from diffusion.sampling import SAMPLERS, generate, make_grid
from diffusion.schedules import FITTED, Schedule
from diffusion.settings import (
    AnyNetwork,
    Arm,
    FeatureSettings,
    ForeignSettings,
    NetworkSettings,
    SampleSettings,
)
from diffusion.settings.network import DIFFUSERS
from diffusion.sources import Dataset
from diffusion.study.fits import as_pilot, as_run
from diffusion.study.params import Study
from diffusion.study.record import Behaviour
from diffusion.training import Trainer
from diffusion.training.optimizers import ema_decay, rate_factor

JUDGES, PILOTS, PHOTOGRAPHS = "the judges", "pilots", "photographs"
STEPS = {
    "train": ("schedule", "rates", "weights", PHOTOGRAPHS),
    "sample": ("grid", "samples"),
    "score": ("model_scores", "sweep"),
}
"""Which of an arm's sketches each step of its runs depends on."""

# Processors agree on float64 formulas far more closely than on what a network computes.
_FORMULAS = ("schedule", "rates", "grid")
_FORMULA_TOLERANCE, _NETWORK_TOLERANCE = 1e-9, 1e-3
_SIZE, _TRIAL_STEPS = 12, 4


def observe(study: Study) -> Behaviour:
    with seeded("behaviour"):
        arms = {name: _in_miniature(study.arm(name)) for name in study.arms}
        seen = {name: _observe_all(arm, study.data.name) for name, arm in arms.items()}
        return seen | {JUDGES: _observe_judges(study.features)}


def settled(seen: Behaviour, recorded: Behaviour) -> Behaviour:
    """What was seen, but with the recorded sketch wherever the two differ by rounding alone."""

    def settle(owner: str, name: str) -> list[float]:
        # The owner's record goes first. Another arm's may match too, as after a renaming.
        owners = sorted(recorded, key=lambda other: other != owner)
        known = (recorded[other][name] for other in owners if name in recorded[other])
        new = seen[owner][name]
        return next((old for old in known if _agree(name, old, new)), new)

    return {owner: {name: settle(owner, name) for name in seen[owner]} for owner in seen}


def _agree(name: str, old: list[float], new: list[float]) -> bool:
    tolerance = _FORMULA_TOLERANCE if name in _FORMULAS else _NETWORK_TOLERANCE
    return all(abs(a - b) <= tolerance * old[0] for a, b in zip(old, new, strict=True))


def _sketch(values: ArrayLike | Tensor) -> list[float]:
    """The size of the values, and two projections on fixed waves, which any change will move."""
    x = np.nan_to_num(np.asarray(values, float).ravel(), posinf=0, neginf=0)
    waves = np.cos(np.outer([0.7, 2.3], np.arange(len(x)) ** 1.5))
    parts = [np.linalg.norm(x), *(waves @ x)]
    return [float(f"{part / math.sqrt(max(len(x), 1)):.12g}") for part in parts]


def _in_miniature(arm: Arm) -> Arm:
    """The same kinds of layer, few and narrow, so that a large model's trial is as quick."""
    network: AnyNetwork = arm.network
    if isinstance(network, NetworkSettings):
        network = _small_built_in(network)
    elif network.style == DIFFUSERS:
        network = _small_diffusers(network)
    else:
        # A plugin's network may refuse such small images. A digest of its files tracks it instead.
        network = _small_built_in(NetworkSettings(told=network.told))
    return arm.model_copy(update={"network": network})


def _small_built_in(network: NetworkSettings) -> NetworkSettings:
    narrow = {"widths": (8, 16)[: network.levels], "groups": min(network.groups, 2)}
    narrow |= {"blocks": 1, "dense": min(network.dense, 8), "embedding": min(network.embedding, 64)}
    small = network.model_copy(update=narrow)
    attention = tuple(small.map_sizes(_SIZE)[-1:]) if network.attention else ()
    return small.model_copy(update={"attention": attention})


def _small_diffusers(network: ForeignSettings) -> ForeignSettings:
    kinds = "time_embedding_type", "resnet_time_scale_shift", "act_fn", "dropout"
    config = {key: value for key, value in network.options.items() if key in kinds}
    config |= {"block_out_channels": [8, 16], "layers_per_block": 1}
    return ForeignSettings(style=DIFFUSERS, told=network.told, **config)


@cache
def _made_up_dataset() -> Dataset:
    """Noisy stripes, whose class is their direction."""
    labels, wave = np.arange(300) % 2, np.sin(np.arange(_SIZE) + np.arange(300)[:, None])
    stripes = np.where(labels[:, None, None], wave[:, None], wave[:, :, None])[..., None]
    grain = np.random.RandomState(0).rand(300, _SIZE, _SIZE, 3)
    images = (100 + 90 * stripes + 60 * grain).astype(np.uint8)
    return Dataset(images[:200], labels[:200], images[200:], labels[200:], np.array(["a", "b"]))


def _observe_all(arm: Arm, data: str) -> dict[str, list[float]]:
    """The data is not read yet, so a user's images are tried both as digits and as photographs."""
    seen = _observe_arm(as_run(_as_on_digits(arm))) | _observe_pilots(_as_on_digits(arm))
    if data in ("mnist", "fashion-mnist") or arm.levels:
        return seen
    # Arms that differ only in their sampling must go on sharing a training.
    found = _observe_arm(as_run(arm).model_copy(update={"sample": SampleSettings()}))
    return seen | {PHOTOGRAPHS: _sketch([found["weights"], found.get("samples", found["weights"])])}


def _as_on_digits(arm: Arm) -> Arm:
    """Spell out the settings that digits get, since the made-up images pass for photographs."""
    weighting = arm.train.weighting
    spelled = {"name": split_choice(weighting)[0], **weighting_options(weighting)}
    power = 2.0 if arm.train.cooldown_power == "auto" else arm.train.cooldown_power
    train = arm.train.model_copy(update={"weighting": spelled, "cooldown_power": power})
    return arm.model_copy(update={"train": train, "linear_denoiser": arm.linear_denoiser is True})


def _observe_arm(arm: Arm) -> dict[str, list[float]]:
    cpu, images = choose_hardware("cpu", "float32"), _made_up_dataset().held_out_images
    model = build_model(arm.model, _SIZE, 3, classes=_made_up_dataset().classes.tolist())
    steps = np.linspace(0, arm.train.steps - 1, 200).astype(int).tolist()
    seen: dict[str, ArrayLike | Tensor] = {
        "schedule": _schedule(model),
        "rates": [(rate_factor(arm.train, step), ema_decay(arm.train, step)) for step in steps],
        "weights": _trained(model, arm),
    }
    if not arm.levels and isinstance(model.schedule, Schedule):
        grid = make_grid(model.schedule, arm.sample.solver(arm.T)[1], arm.sample.grid)
        seen["grid"] = [grid.prior_std, *np.log(grid.levels).ravel()]
    few = arm.sample.model_copy(update={"n": 4, "steps": min(_TRIAL_STEPS, arm.T)})
    try:
        seen["samples"] = generate(model, few, 0, cpu).images
        if arm.score.sampler_budgets and not arm.levels:
            sweep = (few.model_copy(update={"sampler": sampler}) for sampler in SAMPLERS)
            seen["sweep"] = [generate(model, each, 0, cpu).images for each in sweep]
    except StudyError:
        pass  # An untrained model may diverge without the clamp, where a trained model does not.
    figures, errors = score_model(model, images[:2], cpu, min(arm.score.likelihood_images, 2))
    seen["model_scores"] = np.log([*figures.values(), *(error for _, error in errors)])
    return {name: _sketch(values) for name, values in seen.items()}


def _observe_pilots(arm: Arm) -> dict[str, list[float]]:
    """The search for a schedule samples in its own way, and trains linear too."""
    if arm.schedule != FITTED:
        return {}
    pilots = (_observe_arm(as_pilot(arm, schedule, 4)) for schedule in ("normal", "linear"))
    return {PILOTS: _sketch([[each["weights"], each["samples"]] for each in pilots])}


def _schedule(model: ImageModel) -> Tensor:
    # Irrational, so that none lies where a table's steps meet and rounding would choose.
    t = (torch.arange(1000, dtype=torch.float64) + math.sqrt(0.5)) / 1000
    if not isinstance(schedule := model.schedule, Schedule):
        return schedule.alpha_t(t)
    return schedule.log_snr(torch.cat([schedule.step_times, schedule.training_times(t)]))


def _trained(model: ImageModel, arm: Arm) -> Tensor:
    """Take a few steps, and return how they moved the weights."""
    with seeded("jolt"), torch.no_grad():
        for weights in model.network.parameters():
            weights.add_(0.05 * torch.randn(weights.shape))  # Layers that start at zero take part.

    def flat() -> Tensor:
        return parameters_to_vector(p.detach().contiguous() for p in model.network.parameters())

    # Rates that are too high should fail in the real run, where the message is to the point.
    rates = {key: min(getattr(arm.train, key), 0.05) for key in ("lr", "muon_lr")}
    short = {"steps": _TRIAL_STEPS, "batch_size": 8, "warmup_steps": 0, **rates}
    settings, before = arm.train.model_copy(update=short), flat()
    dataset, cpu = _made_up_dataset(), choose_hardware("cpu", "float32")
    data = [torch.as_tensor(dataset.train_images), torch.as_tensor(dataset.train_labels)]
    Trainer(model.network, model.objective(settings), data, settings, 0, cpu).fit()
    return flat() - before


def _observe_judges(features: FeatureSettings) -> dict[str, list[float]]:
    """Pretrained and plugin judges may be slow to build, so digests of their files track them."""
    dataset, cpu = _made_up_dataset(), choose_hardware("cpu", "float32")
    dimmed = dataset.train_images[:80] // 2
    seen = {"copied share": _sketch([1, copied_share(dimmed[:, ::-1] // 2 + dimmed, dataset)])}
    for entry in features.judges:
        if judges.JUDGES.is_built_in(entry.name) and entry.name != "pretrained":
            scorer = prepare_judge(entry, dataset, 2, cpu)
            scores, outcome = score_samples(scorer, dimmed), scorer.outcome or {}
            damages = outcome["examination"]["damages"]
            found = [scores[key] for key in ("frechet", "floor", "kid")]
            found += [damages[damage]["distances"][-1] for damage in DAMAGES]
            seen[entry.label] = _sketch([*np.log(np.abs(found)), outcome["votes"]])
    return seen
