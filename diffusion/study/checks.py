"""Finding the faults of params.yaml before anything is trained."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from diffusion.core.errors import StudyError
from diffusion.core.hardware import choose_hardware, usable_gpus
from diffusion.core.shapes import Size
from diffusion.gaussian.loss import weighting_options
from diffusion.metrics import check_judge
from diffusion.models import build_model
from diffusion.models.export import export_obstacle
from diffusion.models.pixel_tokens import pixel_process
from diffusion.networks.catalogue import check_plugin, unread_keys
from diffusion.networks.foreign import failures_of
from diffusion.sampling.grids import Grid, make_grid
from diffusion.schedules import FITTED, STATIC, make_keep_schedule, make_schedule
from diffusion.settings import Arm, ComputeSettings, NetworkSettings, TrainSettings
from diffusion.settings.network import DIFFUSERS
from diffusion.sources import check_source
from diffusion.study import layout
from diffusion.study.fits import as_run
from diffusion.study.params import Study, comparable
from diffusion.tokens.check import check_process

_SHAPES: dict[str, tuple[Size, int]] = {
    "mnist": (28, 1),
    "fashion-mnist": (28, 1),
    "cifar10": (32, 3),
}


def check_study(study: Study) -> None:
    check_source(layout.located(study.data))
    images = layout.at_home(study.data.path).resolve()
    if layout.at_home(layout.DATASET).resolve().is_relative_to(images):
        raise StudyError(
            f"data.path: {study.data.path} holds the study's own outputs; give the images a folder"
        )
    for judge in study.features.judges:
        with _blaming("features.judges"):
            check_judge(judge)
    with _blaming("compute.processes"):
        _check_processes(study.compute)
    arms = {name: study.arm(name) for name in study.arms}
    for name, arm in arms.items():
        _check_arm(study, name, as_run(arm))
        with _blaming(f"arms.{name}") if "network" in study.arms[name] else nullcontext():
            _check_network(study, name, as_run(arm))
        with _blaming("shift"):
            if arm.schedule == FITTED and arm.shift:
                raise StudyError(f"the schedule of {name} is fitted, and takes no shift")
    _check_pairs(study.against, arms)
    _warn(arms)


@contextmanager
def _blaming(key: str) -> Iterator[None]:
    try:
        yield
    except StudyError as error:
        raise StudyError(f"{key}: {error}") from error


def _check_processes(compute: ComputeSettings) -> None:
    kind = choose_hardware(compute.device).device.type
    most = {"cuda": len(usable_gpus()), "mps": 1}.get(kind, compute.processes)
    if compute.processes > most:
        raise StudyError(
            f"each process needs a GPU of its own, and this machine has {most}; "
            "lower it, or set compute.device to cpu"
        )


def _check_arm(study: Study, name: str, arm: Arm) -> None:
    """Build all that depends on names and on combinations of settings."""

    def blaming(key: str) -> AbstractContextManager[None]:
        is_own = key.split(".")[0] in study.arms[name]
        return _blaming(f"arms.{name}.{key}" if is_own else key)

    with blaming("schedule"):
        keep = make_keep_schedule(arm.schedule, arm.T, arm.shift)
    with blaming("train.weighting"):
        weighting_options(arm.train.weighting)
    with blaming("sample.n"):
        if arm.sample.n < 2:
            raise StudyError("should be 2 or more, or there is no covariance to score")
    with blaming("sample.guidance"):
        if arm.sample.guidance != 1 and arm.condition == "none":
            raise StudyError("needs classes to guide towards; set condition to labels or clusters")
    with blaming("train.batch_size"):
        if arm.train.batch_size < study.compute.processes:
            raise StudyError("should be at least compute.processes")
    if arm.forward_process.name:
        with blaming("forward_process"):
            check_process(pixel_process(arm.forward_process, keep))
        return
    with blaming("schedule"):
        schedule = make_schedule(arm.schedule, arm.T, arm.shift)
        own = make_grid(schedule)
    with blaming("shift" if arm.shift else "schedule"):
        _require_noise(own)
    with blaming("sample.grid"):
        _require_noise(make_grid(schedule, None, arm.sample.grid))
    with blaming("sample.steps"):
        make_grid(schedule, arm.sample.steps, arm.sample.grid)
    with blaming("score.sampler_budgets"):
        make_grid(schedule, max(arm.score.sampler_budgets, default=1), arm.sample.grid)


def _check_network(study: Study, name: str, arm: Arm) -> None:
    """Build and run the network, as far as the images' shape is known before they are read."""
    network, data = arm.network, study.data
    if unread := unread_keys(network) & set(study.arms[name].get("network", ())):
        raise StudyError(f"network.{min(unread)}: this {network.style} network does not read it")
    size, channels = _SHAPES.get(data.name, (None, None))
    size, channels = data.size or size, data.channels or channels
    if size:
        network.check_attention(size)
    if isinstance(network, NetworkSettings):
        return
    classes = range(10)
    if network.style == DIFFUSERS:
        # What the data has yet to say is taken from the config, and checked when it is known.
        config = network.options
        size = size or config.get("sample_size") or 2 ** len(config["block_out_channels"])
        channels = channels or config.get("in_channels") or config.get("out_channels") or 3
        if data.name == "folder" and isinstance(count := config.get("num_class_embeds"), int):
            classes = range(count - 1)
    elif not (size and channels):
        check_plugin(network, arm.condition != "none")
        return
    with failures_of(network.style, "take the images"):
        model = build_model(arm.model, size, channels, classes=classes)
        model.footprint(choose_hardware("cpu", "float32"))


def _warn(arms: dict[str, Arm]) -> None:
    concerned: dict[str, list[str]] = {}
    for name, arm in arms.items():
        for warning in _warnings(arm):
            concerned.setdefault(warning, []).append(name)
    for warning, names in concerned.items():
        print(f"warning: {', '.join(names)}: {warning}", file=sys.stderr)


def _warnings(arm: Arm) -> Iterator[str]:
    """Warn of shipped settings that suit the built-in networks, and not this arm's network."""
    if arm.network.style == DIFFUSERS and (obstacle := export_obstacle(arm)):
        yield f"cannot be exported, since {obstacle}"
    is_foreign = not isinstance(arm.network, NetworkSettings)
    if is_foreign and arm.train.optimizer == "adamw" and arm.train.lr >= TrainSettings().lr:
        yield f"train.lr {arm.train.lr:g} is too high for a wide network under adamw; try 0.001"


def _require_noise(grid: Grid) -> None:
    noisiest = grid.levels[0]
    if (left := (noisiest.signal / noisiest.scale) ** 2) > STATIC:
        raise StudyError(
            f"the schedule must end in noise, with ᾱ ≤ {STATIC}, and ends at {left:.3f}. A table "
            "does with zero_terminal_snr: true; to train on a narrow band, use `normal`"
        )


def _check_pairs(against: dict[str, str], arms: dict[str, Arm]) -> None:
    for name, other in against.items():
        if name == other or not {name, other} <= set(arms):
            raise StudyError(f"against.{name}: pair two different arms, of {', '.join(arms)}")
        if against.get(other) == name:
            raise StudyError(f"against.{name}: {name} and {other} are paired twice")
        if comparable(arms[name]) != comparable(arms[other]):
            raise StudyError(
                f"against.{name}: {name} and {other} differ in their reference images or "
                "in sample.n, so their distances cannot be compared"
            )
