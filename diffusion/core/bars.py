"""Progress bars."""

import sys
from typing import NoReturn

from tqdm import tqdm


def progress_bar(label: str, total: int, done: int = 0, shown: bool = True) -> "tqdm[NoReturn]":
    """Work that ends within a second shows no bar, and a log file gets few updates."""
    interval = 0.1 if sys.stderr.isatty() else 10
    return tqdm(
        desc=label, total=total, initial=done, disable=not shown, delay=1, mininterval=interval
    )
