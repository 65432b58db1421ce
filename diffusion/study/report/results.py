"""All the scores of a study, and which arms may be compared."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from diffusion.settings import Arm
from diffusion.study.params import Study, comparable
from diffusion.study.record import Record
from diffusion.study.report.statistics import Comparison, Estimate


@dataclass(frozen=True)
class Results:
    record: Record

    @property
    def study(self) -> Study:
        return self.record.study

    @property
    def scores(self) -> dict[str, list[dict[str, Any]]]:
        return self.record.runs

    @cached_property
    def arms(self) -> dict[str, Arm]:
        return {name: self.study.arm(name) for name in self.study.arms}

    @property
    def judges(self) -> tuple[str, ...]:
        return self.study.features.judges

    def description(self, name: str) -> str:
        """The noise that the arm really ran with."""
        arm = self.arms[name]
        parts = [arm.schedule + (f" shifted {arm.shift:+g}" if arm.shift else "")]
        if arm.T != self.study.T:
            parts.append(f"T = {arm.T}")
        if arm.levels:
            parts.append(f"{arm.forward_process.name}, {arm.levels} levels")
        return ", ".join(parts)

    def label(self, name: str) -> str:
        """The arm's name, and its description unless the name begins with all of that."""
        description = self.description(name)
        return name if description == name.split("_")[0] else f"{name} ({description})"

    def values(self, arm: str, measure: str, judge: str | None = None) -> list[Any]:
        """A measure of the samples for each seed that has it, by default under the first judge."""
        judged = (run["judges"][judge or self.judges[0]] for run in self.scores[arm])
        return [scores[measure] for scores in judged if measure in scores]

    def floor(self, arm: str, judge: str | None = None) -> float:
        return float(self.values(arm, "floor", judge)[0])

    def model_values(self, arm: str, measure: str) -> list[float]:
        return [run["model"][measure] for run in self.scores[arm] if measure in run["model"]]

    @cached_property
    def groups(self) -> list[list[str]]:
        """Arms that share a reference and a number of samples. Only these can be ranked."""
        return self.arms_by(comparable)

    def arms_by(self, key: Callable[[Arm], object]) -> list[list[str]]:
        """The arms' names, gathered by what `key` gives for their settings."""
        gathered: dict[str, list[str]] = {}
        for name, arm in self.arms.items():
            gathered.setdefault(repr(key(arm)), []).append(name)
        return list(gathered.values())

    @cached_property
    def budget_series(self) -> list[list[str]]:
        """Sets of arms that differ in `train.steps`, and in nothing else."""
        alike = self.arms_by(lambda arm: arm.model_dump(exclude={"train": {"steps"}}))
        return [arms for arms in alike if len({self.arms[arm].train.steps for arm in arms}) > 1]

    @cached_property
    def pairs(self) -> list[tuple[str, str]]:
        """The pairs that the study names, or else each arm with the first of its group."""
        usual = [(arm, first) for first, *others in self.groups for arm in others]
        return list(self.study.against.items()) or usual

    @cached_property
    def comparisons(self) -> list[Comparison]:
        def difference(pair: tuple[str, str], judge: str) -> Estimate:
            ours, theirs = (self.values(arm, "frechet", judge) for arm in pair)
            return Estimate.of_difference(ours, theirs, len(self.pairs))

        return [
            Comparison(*pair, {judge: difference(pair, judge) for judge in self.judges})
            for pair in self.pairs
        ]

    def model_differences(self, measure: str) -> dict[str, tuple[str, Estimate]]:
        """For each arm in a pair with a likelihood on both sides: the other arm, and the gap."""

        def images(name: str) -> int | None:
            return None if self.arms[name].levels else self.arms[name].score.likelihood_images

        values = {arm: self.model_values(arm, measure) for arm in self.arms}
        pairs = [
            (arm, other)
            for arm, other in self.pairs
            if values[arm] and values[other] and images(arm) == images(other)
        ]
        return {
            arm: (other, Estimate.of_difference(values[arm], values[other], len(pairs)))
            for arm, other in pairs
        }
