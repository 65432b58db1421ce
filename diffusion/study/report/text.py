"""Numbers, tables and users' own words, as Markdown."""

import math
import re
from collections.abc import Iterable, Sequence

import yaml

from diffusion.core.registry import Choice, split_choice
from diffusion.metrics.comparison import Interval, mean_interval


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def escaped(text: str) -> str:
    return re.sub(r"([\\`*\[\]<>|&$~#]|(?<!\w)_|_(?!\w))", r"\\\1", " ".join(text.split()))


def as_yaml(choice: Choice) -> str:
    """A name with its options, on one line, as it is typed."""
    if isinstance(choice, str):
        return choice
    return yaml.safe_dump(choice, default_flow_style=True, sort_keys=False, width=math.inf).strip()


def in_words(choice: Choice) -> str:
    """A name with its options, in characters that are safe in a label anywhere."""
    name, options = split_choice(choice)
    parts = (
        f"{key} {value:g}" if type(value) is float else f"{key} {value}"
        for key, value in options.items()
    )
    return re.sub(r"[^\w .,+-]", "", ", ".join([name, *parts]))


def figure(name: str, caption: str) -> str:
    return f"![{caption}](../plots/{name}.png)"


def number(value: float, like: float | None = None) -> str:
    """To three significant figures, or to the decimals that `like` would have."""
    size = abs(value if like is None else like)
    decimals = max(0, 2 - math.floor(math.log10(size))) if size else 0
    return f"{value:,.{decimals}f}" if decimals <= 9 else f"{value:.2e}"


def half_width(values: Sequence[float]) -> float | None:
    interval = mean_interval(values)
    return None if interval["high"] is None else interval["high"] - interval["mean"]


def estimate(values: Sequence[float]) -> str:
    """The mean over seeds, with its 95% interval if there are several."""
    if not values:
        return ""
    mean, half = mean_interval(values)["mean"], half_width(values)
    if half is None:
        return number(mean)
    like = max(abs(mean), half)
    like = min(like, 100 * half) if half > 1e-4 * like else like
    return f"{number(mean, like)} ± {number(half, like)}"


def percent(ratio: float) -> str:
    change = 100 * (ratio - 1)
    decimals = 1 if abs(change) < 9.95 else 0
    return f"{change:+,.{decimals}f}%".replace("-", "−")


def change(ratio: Interval) -> str:
    """A ratio and its interval, in percent."""
    if ratio["low"] is None or ratio["high"] is None:
        return percent(ratio["mean"])
    return f"{percent(ratio['mean'])} ({percent(ratio['low'])} to {percent(ratio['high'])})"
