"""Sending errands to a Dask scheduler, and turning all that can go wrong into one line."""

import logging
import os
import socket
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from uuid import uuid4

import cloudpickle
from distributed import Client, KilledWorker, as_completed
from distributed.versions import VersionMismatchWarning

from diffusion.core.errors import OUT_OF_MEMORY, StudyError
from diffusion.core.files import write_bytes
from diffusion.study import layout, relay
from diffusion.study.errands import Errand, packed

_SECONDS_TO_CONNECT = 10
_RETRIES = 2


def send(
    address: str, errands: Sequence[Errand], store: Path, note: Callable[[int, float], None]
) -> list[Any]:
    """Return the errands' answers. `note` is told of each task's progress."""
    # Dask sends a local function whole, and with this what it calls. So a scheduler or a worker
    # that lacks the library, or has an old one, still gets as far as a clear error.
    cloudpickle.register_pickle_by_value(relay)
    function, folder = relay.relay, str(Path.cwd())
    variables = {name: os.environ[name] for name in layout.HOME_VARIABLES if name in os.environ}

    def deliver(errand: bytes, shared: list[str]) -> Any:
        return function(errand, folder, shared, variables)

    def hear(event: tuple[float, Any]) -> None:
        for number, share in event[1]:
            note(number, share)

    with _connected(address) as client, _new_files_in(Path.cwd() / layout.SCRATCH, store) as shared:
        if not client.nthreads():
            print(f"Waiting for a worker to join {address}.", file=sys.stderr)
        futures = []
        for errand in errands:
            client.subscribe_topic(key := f"run-{uuid4().hex}", hear)
            parcel = packed(errand, relay.MARK)
            futures.append(client.submit(deliver, parcel, shared, key=key, retries=_RETRIES))
        answers = {future: _answer(future.result()) for future in as_completed(futures)}
        return [answers[future] for future in futures]


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    """Leaving it, for whatever reason, ends the errands that are still running."""
    for logger in ("distributed", "distributed.client"):
        logging.getLogger(logger).setLevel(logging.CRITICAL)
    warnings.simplefilter("ignore", VersionMismatchWarning)  # Errands check those that matter.
    try:
        # Dask would go on trying a closed port, and wait for ever on a silent port such as its
        # dashboard's. A real scheduler sends the first byte, except under TLS.
        with socket.create_connection(_host_and_port(address), _SECONDS_TO_CONNECT) as probe:
            if not address.startswith("tls://"):
                probe.recv(1)
        client = Client(address, timeout=_SECONDS_TO_CONNECT)
    except (OSError, TypeError) as error:  # The second is for `tls://` without certificates.
        raise StudyError(
            f"compute.cluster: no Dask scheduler answers at {address} ({error}); "
            "start it, or set compute.cluster to null"
        ) from error
    try:
        yield client
    except (ChildProcessError, KilledWorker) as error:
        raise StudyError(f"a run was killed each time, most likely as {OUT_OF_MEMORY}") from error
    except CancelledError as error:
        raise StudyError(
            f"compute.cluster: lost the scheduler at {address}; `dvc repro` will carry on from here"
        ) from error
    finally:
        client.close()


def _host_and_port(address: str) -> tuple[str, int]:
    try:
        parts = urlsplit(address if "://" in address else f"tcp://{address}")
        if parts.scheme in ("tcp", "tls") and parts.hostname and parts.port:
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise StudyError(f"compute.cluster: {address!r} is not an address like tcp://host:8786")


@contextmanager
def _new_files_in(*folders: Path) -> Iterator[list[str]]:
    """A worker that sees these has the very same folders, and not copies under the same names."""
    with ExitStack() as stack:
        files = [folder / f".shared-{uuid4().hex}" for folder in folders]
        for file in files:
            write_bytes(file, b"")
            stack.callback(file.unlink, missing_ok=True)
        yield list(map(str, files))


def _answer(reply: dict[str, Any]) -> Any:
    if "answer" in reply:
        return reply["answer"]
    *earlier, last = (reply.get("error") or reply.get("output", "")).strip().splitlines() or [""]
    if earlier and not last.startswith("error: "):
        print(*earlier, sep="\n", file=sys.stderr)  # A bug's traceback.
    raise StudyError(f"on the worker {reply['host']}: {last.removeprefix('error: ')}")
