"""One piece of work for a cluster, as it is packed, and as a worker's fresh process does it."""

import json
import os
import pickle
import sys
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from select import select

import numpy as np
import torch

from diffusion.core.errors import StudyError
from diffusion.study.digests import digest, file_digest

Errand = Callable[[dict[int, float]], object]
"""Work that notes each task's progress in the given dict, and returns what JSON can hold."""

_SECONDS_BETWEEN_MESSAGES = 0.5


@cache
def _software() -> dict[str, str]:
    """The versions that a worker must share. Its torch may be built for another device."""
    sources = sorted(Path(__file__).parent.parent.rglob("*.py"))
    return {
        "diffusion-study": f"with the source {digest(list(map(file_digest, sources)))[:8]}",
        "torch": torch.__version__.partition("+")[0],
        "numpy": np.__version__,
    }


def packed(errand: Errand, mark: str) -> bytes:
    """The versions go first and as text, since other code might not understand the rest."""
    return f"{json.dumps([mark, _software()])}\n".encode() + pickle.dumps(errand)


def do_errand() -> None:
    """Read an errand from stdin, do it, and answer in lines that start with the errand's mark."""
    mark, software = json.loads(sys.stdin.buffer.readline())
    for name, needed in software.items():
        if (found := _software().get(name)) != needed:
            raise StudyError(
                f"it has {name} {found}, and the study {needed}; start the workers in the study's "
                "environment, and leave that as it is while they work"
            )
    errand: Errand = pickle.load(sys.stdin.buffer)
    done: dict[int, float] = {}

    def say(**message: object) -> None:
        os.write(sys.stdout.fileno(), f"{mark}{json.dumps(message)}\n".encode())

    def report_until_orphaned() -> None:
        try:
            while not select([sys.stdin], [], [], _SECONDS_BETWEEN_MESSAGES)[0]:
                say(done=list(done.copy().items()))
        finally:
            os._exit(1)  # The worker is gone, and the next one needs this run's lock.

    threading.Thread(target=report_until_orphaned, daemon=True).start()
    say(answer=errand(done))
