"""All the scores of a study, and which arms may be compared."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from diffusion.reporting.statistics import Comparison, Estimate
from diffusion.settings import Arm, Study


@dataclass(frozen=True)
class Results:
    """`scores[arm]` lists what the scoring stage wrote for each seed, in the seeds' order."""

    study: Study
    scores: dict[str, list[dict[str, Any]]]
    accuracies: dict[str, float]

    @cached_property
    def arms(self) -> dict[str, Arm]:
        return {name: self.study.arm(name) for name in self.study.arms}

    @property
    def judges(self) -> tuple[str, ...]:
        return self.study.features.judges

    def label(self, name: str) -> str:
        """The arm's role, and what it really ran."""
        arm = self.arms[name]
        parts = [arm.schedule + (f" shifted {arm.shift:+g}" if arm.shift else "")]
        if arm.levels:
            parts.append(f"{arm.forward_process.name}, {arm.levels} levels")
        return name if parts == [name] else f"{name} ({', '.join(parts)})"

    def values(self, arm: str, measure: str, judge: str | None = None) -> list[Any]:
        """A measure of the samples for each seed, by default under the first judge."""
        return [run["judges"][judge or self.judges[0]][measure] for run in self.scores[arm]]

    def floor(self, arm: str, judge: str | None = None) -> float:
        return float(self.values(arm, "floor", judge)[0])

    def model_values(self, arm: str, measure: str) -> list[float]:
        return [run["model"][measure] for run in self.scores[arm] if measure in run["model"]]

    @cached_property
    def groups(self) -> list[list[str]]:
        """Arms that share a reference and a number of samples. Only these can be ranked."""
        groups: dict[object, list[str]] = {}
        for name, arm in self.arms.items():
            counts = [self.values(name, "n", judge)[0] for judge in self.judges]
            groups.setdefault((arm.levels, *counts), []).append(name)
        return list(groups.values())

    @cached_property
    def comparisons(self) -> list[Comparison]:
        """Each arm against the first of its group."""
        pairs = [(arm, first) for first, *others in self.groups for arm in others]

        def difference(arm: str, against: str, judge: str) -> Estimate:
            ours, theirs = (self.values(name, "frechet", judge) for name in (arm, against))
            return Estimate.of([a - b for a, b in zip(ours, theirs, strict=True)], len(pairs))

        return [
            Comparison(*pair, {judge: difference(*pair, judge) for judge in self.judges})
            for pair in pairs
        ]
