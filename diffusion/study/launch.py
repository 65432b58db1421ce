"""Starting a stage. This module is imported first, and so imports nothing slow."""

import gc
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path

from diffusion.core.errors import one_line_errors


def template() -> Path:
    """What a new study starts from: a folder of the wheel, or the checkout itself."""
    root = Path(__file__).resolve().parents[2]
    packaged = root / "diffusion_study_template"
    return packaged if packaged.is_dir() else root


def prepare_stage() -> str:
    """Set what must be set before torch loads, and return the folder of the installed stages."""
    if sys.argv[0] == "-m":
        # Ctrl-C inside a compiled library's import would print a traceback, or abort.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        # Sums that are split between threads round differently for each number of cores.
        for library in ("OMP", "MKL", "OPENBLAS"):
            os.environ[f"{library}_NUM_THREADS"] = "1"
        # By default, waiting threads spin for so long that they starve other programs' threads.
        os.environ.setdefault("GOMP_SPINCOUNT", "5000")
        gc.disable()  # Until `start`: imports make many objects, and little garbage.
    return str(template() / "stages")


def start(main: Callable[[], None]) -> None:
    gc.freeze()  # Spares the collector, now and at exit, all that torch has imported.
    gc.enable()
    with one_line_errors():
        signal.signal(signal.SIGINT, signal.default_int_handler)
        main()


def _dvc_command() -> tuple[str, list[str]]:
    """What identifies the `dvc` that started this stage, and the arguments after `dvc`.

    DVC tells a stage nothing of its options, so they are read from its command line.
    """
    import psutil

    if "DVC_STAGE" not in os.environ:
        return "", []
    for parent in psutil.Process().parents():
        try:
            words = parent.cmdline()
        except psutil.Error:
            continue
        if places := [place for place, word in enumerate(words[:3]) if Path(word).name == "dvc"]:
            return f"{parent.pid} {parent.create_time():.0f}", words[places[-1] + 1 :]
    return "", []


def _dvc_option(words: list[str], name: str) -> object:
    from dvc.cli import parse_args

    return getattr(parse_args(words), name, None)


def forcing_command() -> str | None:
    """What identifies the `dvc repro --force` or `dvc exp run --force` that started this stage."""
    command, words = _dvc_command()
    may_force = any(word.startswith("-") and "f" in word for word in words)  # Spares an import.
    return command if may_force and _dvc_option(words, "force") else None


def all_stages_are_wanted() -> bool:
    """Whether DVC started this stage, and was not told to run certain ones alone."""
    words = _dvc_command()[1]
    return bool(words) and not _dvc_option(words, "targets")


def under_torchrun() -> bool:
    return "TORCHELASTIC_RUN_ID" in os.environ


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
