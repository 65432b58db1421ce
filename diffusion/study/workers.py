"""Independent tasks side by side: one to a core, and as many to a GPU as it can hold."""

import gc
import signal
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import joblib
import numpy as np
import psutil
import torch
from numpy.typing import NDArray

from diffusion.core import bars
from diffusion.core.errors import OUT_OF_MEMORY, StudyError
from diffusion.core.hardware import choose_hardware, dedicate_process, usable_gpus
from diffusion.settings import ComputeSettings
from diffusion.study import layout
from diffusion.study.plugins import load_plugins

_BYTES_FOR_TORCH = 800 << 20
_BYTES_FOR_CUDA = 2 << 30
_GPU_SHARE = 0.7


class Task(NamedTuple):
    """`cost` is rough, and only paces the progress bar. A `group`'s tasks wait for each other."""

    work: Callable[[], object]
    cost: float = 1
    group: str | None = None


Lane = list[tuple[int, Task]]
"""Numbered tasks, which one process does in turn."""


def run_side_by_side(
    label: str,
    tasks: Sequence[Task],
    compute: ComputeSettings,
    gpu_bytes: Callable[[], int] | None = None,
) -> None:
    """Tasks start in their order. Each gets `compute.threads`, however many cores there are.

    Tasks share a GPU only if `gpu_bytes` says how much of its memory each takes.
    """
    if not tasks:
        return
    numbered = list(enumerate(tasks))
    places = _places(compute, gpu_bytes)[: len(tasks)]
    lanes: list[tuple[int | None, Lane]]
    if places[0] is None:
        lanes = [(None, [task]) for task in numbered]
    else:
        lanes = [(gpu, numbered[place :: len(places)]) for place, gpu in enumerate(places)]
    with shared_progress(label, [task.cost for task in tasks]) as done:
        # Ctrl-C reaches every process of the terminal. Workers ignore it, and the parent ends them.
        deaf = {"initializer": signal.signal, "initargs": (signal.SIGINT, signal.SIG_IGN)}
        pool = joblib.Parallel(len(places), batch_size=1, **deaf)
        try:
            pool(joblib.delayed(work_through)(*lane, compute.threads, done) for lane in lanes)
        except BrokenExecutor as error:
            raise StudyError(f"a run was killed, most likely as {OUT_OF_MEMORY}") from error


def _places(compute: ComputeSettings, gpu_bytes: Callable[[], int] | None) -> Sequence[int | None]:
    """For each task that can run at once: its GPU, or None."""
    kind = choose_hardware(compute.device, compute.precision).device.type
    cores = joblib.cpu_count(only_physical_cores=True) // compute.threads if kind != "mps" else 1
    process_bytes = _BYTES_FOR_TORCH + 2 * layout.DATASET.stat().st_size
    if kind == "cuda":
        process_bytes += _BYTES_FOR_CUDA
    processes = max(1, min(cores, psutil.virtual_memory().available // process_bytes))
    if kind != "cuda":
        return [None] * processes
    # Cards of another model would round differently, and make the comparison unfair.
    cards = {gpu: torch.cuda.get_device_properties(gpu) for gpu in usable_gpus()}
    first = cards[min(cards)]
    gpus = [gpu for gpu, card in cards.items() if card.name == first.name]
    fitting = int(_GPU_SHARE * first.total_memory / gpu_bytes()) if gpu_bytes else 1
    return gpus * (compute.runs_per_gpu or max(1, min(fitting, processes // len(gpus))))


def dedicate_worker(threads: int, gpu: int | None) -> None:
    dedicate_process(gpu)
    torch.set_num_threads(threads)
    load_plugins(layout.PLUGINS)
    if not gc.get_freeze_count():
        gc.freeze()


def work_through(
    gpu: int | None, tasks: Lane, threads: int, done: NDArray[Any] | dict[int, float]
) -> None:
    dedicate_worker(threads, gpu)
    for number, task in tasks:
        bars.listener = partial(done.__setitem__, number)
        try:
            task.work()
        finally:
            bars.listener = None
        done[number] = 1


@contextmanager
def shared_progress(label: str, costs: list[float]) -> Iterator[NDArray[Any]]:
    """One bar for all the tasks, which write the share that they have done into the array."""
    finished = threading.Event()
    with tempfile.NamedTemporaryFile() as file, bars.progress_bar(label, 1000) as bar:
        done = np.memmap(file.name, float, "r+", shape=len(costs))
        bar.bar_format = "{l_bar}{bar}| [{elapsed}<{remaining}]"

        def follow() -> None:
            while not finished.is_set():
                finished.wait(0.5)
                bar.update(max(0, round(1000 * np.average(done, weights=costs)) - bar.n))

        follower = threading.Thread(target=follow, daemon=True)
        follower.start()
        try:
            yield done
        finally:
            finished.set()
            follower.join()
