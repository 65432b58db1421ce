"""Runs on other machines, which share the study's folder. docs/cluster.md has the rules."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from importlib.util import find_spec
from typing import Any, Self

from diffusion.core.errors import StudyError
from diffusion.core.hardware import choose_hardware
from diffusion.settings import ComputeSettings
from diffusion.study import layout
from diffusion.study.errands import Errand
from diffusion.study.params import Study, read_params
from diffusion.study.provenance import made_by
from diffusion.study.workers import Lane, Task, shared_progress, work_through


@dataclass(frozen=True)
class Cluster:
    address: str
    compute: ComputeSettings

    @classmethod
    def of(cls, study: Study | None = None) -> Self | None:
        """The cluster that params.yaml names. Jobs omit its address, which changes no result."""
        compute = (study or read_params(layout.PARAMS)).compute
        if compute.cluster is None:
            return None
        if compute.processes > 1:
            raise StudyError("compute.cluster: a run has one worker; set compute.processes to 1")
        return cls(compute.cluster, compute)

    @cached_property
    def _maker(self) -> dict[str, str]:
        """The versions and hardware of the first free worker, which all workers must share."""
        return dict(self._send([partial(_describe, self.compute)])[0])

    def hardware(self) -> dict[str, str]:
        return {key: self._maker[key] for key in ("device", "precision")}

    def run(self, label: str, tasks: Sequence[Task]) -> None:
        """The tasks of one group go to one worker, in their order."""
        if not tasks:
            return
        lanes: dict[object, Lane] = {}
        for number, task in enumerate(tasks):
            lanes.setdefault(task.group or number, []).append((number, task))
        errands = [partial(_work, self.compute, self._maker, lane) for lane in lanes.values()]
        with shared_progress(label, [task.cost for task in tasks]) as done:
            self._send(errands, done.__setitem__)
            done[:] = 1

    def _send(
        self, errands: Sequence[Errand], note: Callable[[int, float], None] = lambda *_: None
    ) -> list[Any]:
        if not find_spec("distributed"):
            raise StudyError("compute.cluster needs Dask; install the extra `cluster`")
        from diffusion.study.scheduler import send

        return send(self.address, errands, layout.store(self.compute), note)


def without_cluster(study: Study) -> Study:
    return study.model_copy(update={"compute": study.compute.model_copy(update={"cluster": None})})


def _describe(compute: ComputeSettings, _: object = None) -> dict[str, str]:
    return made_by(choose_hardware(compute.device, compute.precision))


def _work(
    compute: ComputeSettings, expected: dict[str, str], lane: Lane, done: dict[int, float]
) -> None:
    if (found := _describe(compute)) != expected:
        kind = "{device} in {precision} with torch {torch}"
        raise StudyError(
            f"it has {kind.format_map(found)}, and another has {kind.format_map(expected)}, "
            "so their runs could not be compared; give the cluster workers of one kind"
        )
    work_through(None, lane, compute.threads, done)
