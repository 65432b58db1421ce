"""The report's account of what was compared."""

from collections.abc import Iterator

from diffusion.settings import AnyNetwork, Arm, NetworkSettings
from diffusion.settings.network import DIFFUSERS, SHAPE_KEYS
from diffusion.study.report.results import Results
from diffusion.study.report.series import flat_settings
from diffusion.study.report.text import escaped, in_words, table


def what_was_compared(results: Results) -> Iterator[str]:
    record, first = results.record, results.names[0]
    rows = {"Data": escaped(" ".join(record.reading))}
    if record.study and record.study.data.name != "folder":
        rows["Data"] = f"{record.study.data.name}. {rows['Data']}"
    if record.study:
        rows |= _recipe(results.arms[first], results.steps_trained(first))
        rows["Seeds"] = ", ".join(map(str, record.study.seeds))
    else:
        counts = ", ".join(f"{len(runs)} for {arm}" for arm, runs in record.runs.items())
        rows["Sets"] = f"{counts}; {'paired by their order' if results.is_paired else 'unpaired'}"
    yield table(["", f"For {first}" if record.study else ""], rows.items())
    if len(results.arms) > 1:
        differences = {
            name: _differences(results.arms[first], arm) for name, arm in results.arms.items()
        }
        del differences[first]
        yield table(["Arm", f"How it differs from {first}"], differences.items())
    yield from shortened_trainings(results)
    yield provenance(results)


def shortened_trainings(results: Results) -> Iterator[str]:
    counts = [
        f"{name} took {results.steps_trained(name):,} of its {arm.train.steps:,}"
        for name, arm in results.arms.items()
        if results.steps_trained(name) < arm.train.steps
    ]
    if counts:
        yield (
            "A model that passes over few images too often copies them, so `train.max_epochs` "
            f"limited the training steps: {', '.join(counts)}."
        )


def _recipe(arm: Arm, trained: int) -> dict[str, str]:
    train = arm.train
    sampler, steps = arm.sample.solver(arm.T)
    shift = f", shifted {arm.shift:+g}" if arm.shift else ""
    process = f"{arm.forward_process.name} tokens" if arm.levels else f"target {arm.target}"
    process += ", over a linear denoiser" if arm.linear_denoiser is True else ""
    process += f", told the {arm.condition}" if arm.condition != "none" else ""
    flips = ", half of them mirrored" if train.flip else ""
    return {
        "Noise": f"{in_words(arm.schedule)}{shift}, T = {arm.T:,}",
        "Network": f"{_network(arm.network)}, {process}",
        "Budget": f"{trained:,} steps of {train.batch_size} images{flips}, with {train.optimizer}",
        "Sampler": f"{arm.sample.n:,} samples a run, in {steps or arm.T:,} steps"
        + ("" if arm.levels else f" of {sampler}"),
    }


def _network(network: AnyNetwork) -> str:
    told = ", told the step" if network.is_told_step else ""
    if isinstance(network, NetworkSettings):
        grey, colour = (list(network.widths_for(channels)) for channels in (1, 3))
        widths = grey if grey == colour else f"{grey} in grey or {colour} in colour"
        return f"{network.style} U-Net of widths {widths}{told}"
    if network.style == DIFFUSERS:
        return f"diffusers U-Net of widths {network.options['block_out_channels']}{told}"
    # The record does not say which of the built-in styles' keys a plugin reads.
    own = {key: value for key, value in network.options.items() if key not in SHAPE_KEYS}
    return escaped(in_words({"name": network.style, **own})) + told


def _differences(first: Arm, arm: Arm) -> str:
    before, after = flat_settings(first), flat_settings(arm)
    changed = (f"{key}: {value}" for key, value in after.items() if before.get(key) != value)
    gone = before.keys() - after.keys()
    if first.network.style != arm.network.style:
        gone = {key for key in gone if not key.startswith("network.")}
    dropped = (f"no {key}" for key in gone)
    return escaped("; ".join([*changed, *sorted(dropped)])) or "in nothing"


def provenance(results: Results) -> str:
    record = results.record
    makers = [maker for runs in record.runs.values() for run in runs for maker in run["made_by"]]
    used = {key: " and ".join(sorted({maker[key] for maker in makers})) for key in makers[0]}
    commit = f" (commit {record.commit})" if record.commit else ""
    return (
        f"{'Made' if record.study else 'Scored'} by diffusion-study {used['version']}{commit} with "
        f"torch {used['torch']}, on {used['device']} in {used['precision']}."
    )
