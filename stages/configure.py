"""Check all of params.yaml before anything is trained, and write each stage's settings."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from diffusion.core.errors import StudyError
from diffusion.models.pixel_tokens import pixel_process
from diffusion.sampling.grids import KARRAS, make_grid
from diffusion.schedules import SCHEDULES, STATIC, make_keep_schedule, make_schedule
from diffusion.settings import Arm
from diffusion.sources import check_source
from diffusion.study.params import Study, read_params
from diffusion.study.plugins import load_plugins, plugin_files
from diffusion.tokens import PROCESSES
from diffusion.tokens.check import check_process
from stages.common import jobs
from stages.common.launch import start

PLUGINS = Path("plugins")


def main() -> None:
    study = read_params(Path("params.yaml"))
    load_plugins(PLUGINS)
    check_source(study.data)
    arms = {name: study.arm(name) for name in study.arms}
    for name, arm in arms.items():
        check_arm(study, name, arm)
    check_pairs(study.against, arms)

    compute, plugins = study.compute, tuple(plugin_files(PLUGINS))
    where = compute.model_dump(include={"device", "precision"})
    jobs.FetchJob(data=study.data).write()
    features = jobs.FeaturesJob(features=study.features, **where)
    features.hardware()
    features.write()
    jobs.ReportJob(study=study, **where).write("", plugins * any(map(uses_plugins, arms.values())))
    cut_off = likelihood_cut_off(list(arms.values()))
    for name, arm in arms.items():
        images = arm.score.likelihood_images
        budgets = () if arm.levels else arm.score.sampler_budgets
        for job in (
            jobs.TrainJob(model=arm.model, train=arm.train, **compute.model_dump()),
            jobs.SampleJob(sample=arm.sample, processes=compute.processes, **where),
            jobs.FrechetJob(
                judges=study.features.judges,
                likelihood_images=images,
                likelihood_cut_off=cut_off if images else None,
                sampler_budgets=budgets,
                sample=arm.sample,
                **where,
            ),
        ):
            job.write(name, plugins * uses_plugins(arm))


def check_arm(study: Study, name: str, arm: Arm) -> None:
    """Build all that depends on names and on combinations of settings."""

    @contextmanager
    def blaming(key: str) -> Iterator[None]:
        try:
            yield
        except StudyError as error:
            own = key.split(".")[0] in study.arms[name]
            raise StudyError(f"{f'arms.{name}.' * own}{key}: {error}") from error

    with blaming("schedule"):
        keep = make_keep_schedule(arm.schedule, arm.T, arm.shift)
    with blaming("sample.n"):
        if arm.sample.n < 2:
            raise StudyError("should be 2 or more, or there is no covariance to score")
    if size := study.data.size or {"cifar10": 32, "folder": None}.get(study.data.name, 28):
        arm.network.check_attention(size)
    with blaming("train.batch_size"):
        if arm.train.batch_size < study.compute.processes:
            raise StudyError("should be at least compute.processes")
    if arm.forward_process.name:
        with blaming("forward_process"):
            check_process(pixel_process(arm.forward_process, keep))
        return
    with blaming("schedule"):
        schedule = make_schedule(arm.schedule, arm.T, arm.shift)
        make_grid(schedule)
    with blaming("shift" if arm.shift else "schedule"):
        if (left := float(schedule.alpha_bar[-1])) > STATIC:
            raise StudyError(
                f"the schedule must end in noise, with ᾱ ≤ {STATIC}, and ends at {left:.3f}"
            )
    with blaming("sample.grid"):
        make_grid(schedule, None, arm.sample.grid)
    with blaming("sample.steps"):
        make_grid(schedule, arm.sample.steps, arm.sample.grid)
    with blaming("score.sampler_budgets"):
        make_grid(schedule, max(arm.score.sampler_budgets, default=1), arm.sample.grid)


def check_pairs(against: dict[str, str], arms: dict[str, Arm]) -> None:
    for name, other in against.items():
        if name == other or not {name, other} <= set(arms):
            raise StudyError(f"against.{name}: pair two different arms, of {', '.join(arms)}")
        if against.get(other) == name:
            raise StudyError(f"against.{name}: {name} and {other} are paired twice")
        if len({(arms[key].levels, arms[key].sample.n) for key in (name, other)}) > 1:
            raise StudyError(
                f"against.{name}: {name} and {other} differ in their reference images or "
                "in sample.n, so their distances cannot be compared"
            )


def uses_plugins(arm: Arm) -> bool:
    grid = None if arm.sample.grid == KARRAS or arm.levels else arm.sample.grid
    named = (SCHEDULES, arm.schedule), (SCHEDULES, grid), (PROCESSES, arm.forward_process.name)
    return any(name and not registry.is_built_in(name) for registry, name in named)


def likelihood_cut_off(arms: list[Arm]) -> float | None:
    """The highest log-SNR that every arm with a likelihood was trained on."""
    scored = [arm for arm in arms if arm.score.likelihood_images and not arm.levels]
    grids = [make_grid(make_schedule(arm.schedule, arm.T, arm.shift)) for arm in scored]
    return min((grid.levels[-1].log_snr for grid in grids), default=None)


if __name__ == "__main__":
    start(main)
