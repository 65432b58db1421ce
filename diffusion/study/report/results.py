"""A record's scores by arm and measure, and which arms are compared."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from diffusion.settings import Arm
from diffusion.study.params import comparable
from diffusion.study.record import OutsideSamples, Record
from diffusion.study.report.text import in_words


@dataclass(frozen=True)
class Results:
    record: Record

    @property
    def names(self) -> list[str]:
        return list(self.record.runs)

    @cached_property
    def arms(self) -> dict[str, Arm]:
        """Each arm's settings on this data. Samples from another program have none."""
        study = self.record.study
        arms = {name: study.arm(name) for name in study.arms} if study else {}
        if self.record.photographs:
            return {name: arm.for_photographs() for name, arm in arms.items()}
        return arms

    @property
    def margin(self) -> float:
        return (self.record.study or self.record.outside or OutsideSamples()).equivalent_within

    @property
    def is_paired(self) -> bool:
        return not self.record.outside or self.record.outside.paired

    @cached_property
    def judges(self) -> list[str]:
        """The judges that vote come first, and the very first gives the headline figures."""
        every = self.record.runs[self.names[0]][0]["judges"]
        return sorted(every, key=lambda judge: not self.votes(judge))

    @property
    def voters(self) -> list[str]:
        return list(filter(self.votes, self.judges))

    def votes(self, judge: str) -> bool:
        return bool(self.record.judges.get(judge, {}).get("votes", True))

    def description(self, name: str) -> str:
        """The noise that the arm really ran with."""
        if not self.record.study:
            return name
        arm = self.arms[name]
        parts = [in_words(arm.schedule) + (f" shifted {arm.shift:+g}" if arm.shift else "")]
        if arm.T != self.record.study.T:
            parts.append(f"T = {arm.T}")
        if arm.levels:
            parts.append(f"{arm.forward_process.name}, {arm.levels} levels")
        return ", ".join(parts)

    def label(self, name: str) -> str:
        """The arm's name, and its description unless the name begins with all of that."""
        description = self.description(name)
        return name if description in (name, name.split("_")[0]) else f"{name} ({description})"

    def values(self, arm: str, measure: str, judge: str | None = None) -> list[Any]:
        """A measure for each seed that has it. By default, it is the first judge's."""
        found = (
            run | run.get("model", {}) | run["judges"][judge or self.judges[0]]
            for run in self.record.runs[arm]
        )
        return [measures[measure] for measures in found if measure in measures]

    def steps_trained(self, arm: str) -> int:
        """Fewer than `train.steps` if `train.max_epochs` ended the training."""
        return int(self.record.curves[arm]["loss"][-1][0])

    def floor(self, arm: str, judge: str | None = None) -> float:
        return float(self.values(arm, "floor", judge)[0])

    @cached_property
    def class_judge(self) -> str | None:
        """The first judge that tells classes apart."""
        return next((j for j in self.judges if self.values(self.names[0], "classes", j)), None)

    def arms_by(self, key: Callable[[Arm], object]) -> list[list[str]]:
        """The arms' names, gathered by what `key` gives for their settings."""
        gathered: dict[str, list[str]] = {}
        for name, arm in self.arms.items():
            gathered.setdefault(repr(key(arm)), []).append(name)
        return list(gathered.values())

    @cached_property
    def groups(self) -> list[list[str]]:
        """Arms that can be ranked against each other."""
        return self.arms_by(comparable) or [self.names]

    @cached_property
    def trainings(self) -> list[list[str]]:
        """Arms that sample the same models."""
        return self.arms_by(lambda arm: (arm.model, arm.train))

    @cached_property
    def pairs(self) -> dict[str, str]:
        """The pairs that the study names, or else each arm with the first of its group."""
        usual = {arm: first for first, *others in self.groups for arm in others}
        study = self.record.study
        return study.against if study and study.against else usual
