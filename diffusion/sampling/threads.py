"""Independent batches on a CPU's cores."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import torch


def run_on_threads[Item](
    work: Callable[[Item], Iterator[object]], items: Sequence[Item], device: torch.device
) -> None:
    """Run the generator `work(item)` to its end for each item, dividing the cores between them.

    A small network's operations are too short for several cores to share well.
    """
    cores, stopped = torch.get_num_threads(), Event()
    workers = min(cores, len(items)) if device.type == "cpu" else 1

    def finish(item: Item) -> None:
        for _ in work(item):
            if stopped.is_set():
                return

    if workers <= 1:
        for item in items:
            finish(item)
        return
    pool = ThreadPoolExecutor(workers, initializer=lambda: torch.set_num_threads(cores // workers))
    try:
        list(pool.map(finish, items))
    finally:
        stopped.set()  # So that Ctrl-C waits for a step, and not for a whole batch.
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)
