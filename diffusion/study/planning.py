"""From params.yaml to the jobs. A job's file changes only when its stage has something to redo."""

from typing import Any

from diffusion import __version__
from diffusion.core.hardware import choose_hardware
from diffusion.core.registry import split_choice
from diffusion.metrics.judges import JUDGES
from diffusion.networks import NETWORKS
from diffusion.sampling.grids import KARRAS
from diffusion.schedules import FITTED, SCHEDULES
from diffusion.settings import Arm, JudgeSettings
from diffusion.settings.network import COLOUR_WIDTHS, GREY_WIDTHS, NetworkSettings
from diffusion.study import behaviour, layout
from diffusion.study.digests import code_digest, digest, tree_digest
from diffusion.study.jobs import ArmJob, FetchJob, FitJob, JudgesJob, ReportJob
from diffusion.study.params import Study
from diffusion.study.record import Record
from diffusion.tokens import PROCESSES


def write_jobs(study: Study, last: Record | None) -> None:
    """`last` is the record of the results that the study has now."""
    seen = behaviour.settled(behaviour.observe(study), last.behaviour if last else {})
    hardware = choose_hardware(study.compute.device, study.compute.precision).description()
    # Results that were pulled from another machine stand until the study is changed.
    if last and last.stands_for(study, seen):
        hardware = last.hardware
    plugins = tree_digest(layout.PLUGINS)
    files = tree_digest(layout.at_home(study.data.path), layout.SCRATCH / "images.json")
    shared: dict[str, Any] = {"features": study.features, "compute": study.compute}

    needs_labels = any(study.arm(name).condition == "labels" for name in study.arms)
    reader = code_digest("sources")
    FetchJob(data=study.data, needs_labels=needs_labels, files=files, code=reader).write()
    judges = {
        judge.label: digest(seen[behaviour.JUDGES].get(judge.label), _files_behind(judge, plugins))
        for judge in study.features.judges
    }
    JudgesJob(**shared, behaviour=judges).write()
    code = digest(__version__, code_digest("study"), code_digest("metrics"))
    to_fit, pilots = {}, {}
    for name in study.arms:
        arm = study.arm(name)
        arm_plugins = plugins if _uses_plugins(arm) else False
        steps = {
            step: digest([seen[name].get(key) for key in keys], arm_plugins)
            for step, keys in behaviour.STEPS.items()
        }
        if isinstance(arm.network, NetworkSettings) and arm.network.widths == "auto":
            # The trial's network is a miniature, and would not show a change in these.
            steps["train"] = digest(steps["train"], GREY_WIDTHS, COLOUR_WIDTHS)
        steps["score"] = digest(steps["score"], seen[behaviour.JUDGES], judges)
        job = ArmJob(
            name=name, arm=arm, seeds=study.seeds, hardware=hardware, behaviour=steps, **shared
        )
        job.write(name)
        if arm.schedule == FITTED:
            to_fit[name] = Arm(**dict(arm.model), train=arm.train)
            pilots[name] = digest(steps["train"], seen[name][behaviour.PILOTS], judges)
    fit = FitJob(arms=to_fit, behaviour=pilots, hardware=hardware, code=code, **shared)
    (fit if to_fit else FitJob()).write()
    for file in set(layout.JOBS.glob(ArmJob.file("*").name)) - set(map(ArmJob.file, study.arms)):
        file.unlink()
    ReportJob(study=study, hardware=hardware, behaviour=seen, code=code).write()


def _files_behind(judge: JudgeSettings, plugins: str) -> str | None:
    if folder := layout.judge_folder(judge):
        return tree_digest(folder, layout.SCRATCH / f"{judge.label}.json")
    return None if JUDGES.is_built_in(judge.name) else plugins


def _uses_plugins(arm: Arm) -> bool:
    grid = None if arm.sample.grid == KARRAS or arm.levels else arm.sample.grid
    named = (
        (SCHEDULES, arm.schedule),
        (SCHEDULES, grid),
        (PROCESSES, arm.forward_process.name),
        (NETWORKS, arm.network.style),
    )
    return any(choice and not kind.is_built_in(split_choice(choice)[0]) for kind, choice in named)
