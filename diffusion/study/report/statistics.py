"""Intervals over seeds, and the verdict that they support."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from scipy.special import stdtrit


@dataclass(frozen=True)
class Estimate:
    """A mean, and the half-width of its interval. One value gives no interval."""

    mean: float
    margin: float | None

    @classmethod
    def of(cls, values: Sequence[float], comparisons: int = 1) -> "Estimate":
        """Student's 95% interval, widened by Bonferroni's rule to hold for all `comparisons`."""
        if len(values) < 2:
            return cls(fmean(values), None)
        quantile = float(stdtrit(len(values) - 1, 1 - 0.025 / comparisons))
        return cls(fmean(values), quantile * stdev(values) / math.sqrt(len(values)))

    @classmethod
    def of_difference(
        cls, ours: Sequence[float], theirs: Sequence[float], comparisons: int
    ) -> "Estimate":
        return cls.of([a - b for a, b in zip(ours, theirs, strict=True)], comparisons)

    @property
    def sign(self) -> int:
        """−1 or 1 if the interval lies wholly below or above zero, and else 0."""
        if self.margin is None or abs(self.mean) <= self.margin:
            return 0
        return 1 if self.mean > 0 else -1

    def text(self, decimals: int = 2) -> str:
        parts = [self.mean] if self.margin is None else [self.mean, self.margin]
        return " ± ".join(f"{part:.{decimals}f}" for part in parts)


@dataclass(frozen=True)
class Comparison:
    """One arm's distance less another's, paired by seed, under each judge. The first one leads."""

    arm: str
    against: str
    differences: dict[str, Estimate]

    @property
    def headline(self) -> Estimate:
        return next(iter(self.differences.values()))

    def finding(self, judge: str) -> str:
        difference = self.differences[judge]
        if difference.margin is None:
            return "no verdict from one seed"
        better = {-1: self.arm, 1: self.against}.get(difference.sign)
        return f"{better} is better" if better else "no difference found"

    @property
    def verdict(self) -> str:
        findings = {judge: self.finding(judge) for judge in self.differences}
        if len(set(findings.values())) == 1:
            return findings.popitem()[1]
        views = "; ".join(f"{finding} by {judge}" for judge, finding in findings.items())
        return f"the judges disagree: {views}"
