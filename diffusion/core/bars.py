"""Progress bars."""

import io
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from tqdm import tqdm

listener: Callable[[float], None] | None = None
"""Where work runs side by side, this is told the share that is done, and no bar is drawn."""


class _Relayed(tqdm):  # type: ignore[type-arg]
    def display(self, *_: Any, **__: Any) -> None:
        if listener and self.total:
            listener(self.n / self.total)


def progress_bar(label: str, total: int, done: int = 0, shown: bool = True) -> "tqdm[NoReturn]":
    """Work that ends within a second shows no bar, and a log file gets few updates."""
    if listener:
        return _Relayed(total=total, initial=done, file=io.StringIO())
    interval = 0.1 if sys.stderr.isatty() else 10
    return tqdm(
        desc=label, total=total, initial=done, disable=not shown, delay=1, mininterval=interval
    )
