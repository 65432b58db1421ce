"""Starting a stage, in one process or in several."""

import gc
import os
import sys
from collections.abc import Callable

from diffusion.core.errors import one_line_errors
from diffusion.study.layout import Run
from diffusion.training.ranks import under_torchrun


def start(main: Callable[[], None]) -> None:
    gc.freeze()  # Spares the collector, now and at exit, all that torch has imported.
    with one_line_errors():
        main()


def requested_run() -> Run:
    if len(sys.argv) != 3 or not sys.argv[2].isdecimal():
        sys.exit("usage: python -m stages.<stage> ARM SEED")
    return Run(sys.argv[1], int(sys.argv[2]))


def spread_over(processes: int, module: str) -> None:
    """Replace this process by `torchrun` running the same stage, if several are wanted.

    torchrun reads its options for several machines from the PET_* environment variables.
    """
    several_machines = "PET_NNODES" in os.environ
    if under_torchrun() or (processes == 1 and not several_machines):
        return
    command = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={processes}"]
    if not several_machines:
        command += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    os.execv(sys.executable, [*command, "-m", module, *sys.argv[1:]])
