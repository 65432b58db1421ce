"""Clocks, and a record of the machine that they ran on."""

import platform
import re
import subprocess
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from statistics import median

import torch

from diffusion.core.hardware import Hardware

RESULTS = Path(__file__).parent / "results"
_ROUNDS = 7


def timed[Result](work: Callable[[], Result]) -> tuple[Result, float]:
    start = time.perf_counter()
    result = work()
    if torch.accelerator.is_available():
        torch.accelerator.synchronize()
    return result, time.perf_counter() - start


def timed_rounds[Name](jobs: Mapping[Name, Callable[[], object]]) -> list[dict[Name, float]]:
    """The jobs' seconds in each round. A machine's speed drifts, so compare within a round."""
    return [{name: timed(job)[1] for name, job in jobs.items()} for _ in range(_ROUNDS)]


def fastest[Name](jobs: Mapping[Name, Callable[[], object]]) -> Name:
    rounds = timed_rounds(jobs)
    return min(jobs, key=lambda name: median(each[name] / sum(each.values()) for each in rounds))


def command_time(folder: Path, *words: object) -> float:
    command = list(map(str, words))
    return timed(lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True))[1]


def describe(hardware: Hardware) -> dict[str, object]:
    if hardware.device.type == "cuda":
        name = torch.cuda.get_device_name()
    else:
        name = re.sub(r"\s+", " ", torch.cpu.get_capabilities().get("cpu_name", platform.machine()))
    return {
        "device": name,
        "threads": torch.get_num_threads(),
        "instructions": torch.backends.cpu.get_cpu_capability(),
        "precision": str(hardware.dtype),
        "torch": torch.__version__,
    }
