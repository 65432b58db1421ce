"""The report's account of a fitted schedule, and of how to use any schedule elsewhere."""

import shlex
from collections.abc import Iterable, Iterator

from diffusion.models.export import export_obstacle
from diffusion.schedules.export import as_program
from diffusion.settings.network import DIFFUSERS
from diffusion.study.fits import as_run
from diffusion.study.report.results import Results
from diffusion.study.report.text import as_yaml, escaped, in_words, number, table


def _code(language: str, lines: Iterable[str]) -> str:
    return "\n".join([f"```{language}", *lines, "```"])


def fitted_schedules(results: Results) -> Iterator[str]:
    for arm, fit in results.record.fits.items():
        yield f"The search for {arm} found this, which you can paste into `params.yaml`:"
        yield _code("yaml", [f"schedule: {as_yaml(fit['schedule'])}"])
        whole, needed = fit["pilots"][-1]["steps"], fit["steps_to_match"]
        if needed is None:
            yield "In the pilots, it saves no training steps against linear."
        else:
            about = "at most" if needed <= fit["pilots"][-2]["steps"] else "about"
            yield (
                f"It needs {about} {needed:,} training steps to match linear's {whole:,}, and so "
                f"saves {whole - needed:,}. That is rough, since it rests on single pilots."
            )
        pilots = [*fit["scouts"], *fit["pilots"]]
        yield (
            f"The search's {len(pilots)} pilots took as many steps as "
            f"{sum(pilot['steps'] for pilot in pilots) / whole:.1f} trainings. They had a seed of "
            "their own, and were scored against a part of the training images that they did not "
            "train on. The distance combines the judges that vote."
        )
        rows = (
            [in_words(p["schedule"]), f"{p['steps']:,}", f"{p['samples']:,}", number(p["distance"])]
            for p in pilots
        )
        yield table(["Pilot", "Steps", "Samples", "Distance"], rows)


def take_home(results: Results) -> Iterator[str]:
    """For each different schedule, the command that writes it and the lines that draw from it."""
    commands: dict[str, str] = {}
    for name, curves in results.record.curves.items():
        if "training_lines" in curves:
            arm = as_run(results.arms[name], results.record.fits.get(name))
            words = [as_yaml(arm.schedule), "-T", str(arm.T)]
            words += [f"--shift={arm.shift:g}"] if arm.shift else []
            commands.setdefault(f"diffusion-study scheduler {shlex.join(words)}", name)
    if commands:
        yield (
            "Each command writes a scheduler that `diffusers` loads with `from_pretrained`. The "
            "lines below it draw that schedule's noise levels for a batch of training."
        )
    for command, name in commands.items():
        folder = f"scheduler-{name}"
        yield f"### {results.label(name)}"
        yield _code("sh", [f"{command} -o {folder}"])
        yield _code("python", as_program(results.record.curves[name]["training_lines"], folder))
    yield from _exports(results)


def _exports(results: Results) -> Iterator[str]:
    arms = {name: arm for name, arm in results.arms.items() if arm.network.style == DIFFUSERS}
    if not (arms and results.record.study):
        return
    yield "### The trained models"
    for name, arm in arms.items():
        if obstacle := export_obstacle(arm):
            yield escaped(f"{name} cannot be exported: {obstacle}.")
        else:
            checkpoint = f"data/checkpoints/{name}-{results.record.study.seeds[0]}.safetensors"
            yield _code("sh", [f"diffusion-study export {checkpoint} -o model-{name}"])
