"""What a Dask worker runs: it starts a process for one errand, and relays what that says.

A worker outlives studies, their data and their plugins, so it loads none of them itself. This
module is sent to it whole, and must import nothing from the library.
"""

import json
import os
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from distributed import get_worker

MARK = "diffusion-study: "
"""Starts the lines of an errand's output that hold a message, in JSON."""


def relay(errand: bytes, folder: str, shared: list[str], variables: dict[str, str]) -> Any:
    """Return the errand's last message. `shared` are new files, which the worker must see too."""
    worker, host = get_worker(), {"host": socket.gethostname()}
    for file in map(Path, shared):
        if not file.exists():
            return host | {"error": f"{file.parent} is not there; use a shared filesystem"}
    said: dict[str, Any] = {}
    key, output = worker.get_current_task(), ""
    task = worker.state.tasks[key]
    with subprocess.Popen(
        [sys.executable, "-m", "stages.errand"],
        cwd=folder,
        env=os.environ | variables,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        bufsize=0,
    ) as process:
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError):
            process.stdin.write(errand)
        for line in process.stdout:
            text, _, message = line.decode(errors="replace").partition(MARK)
            output += text
            said |= json.loads(message or "{}")
            if message and said.get("done"):
                worker.log_event(str(key), said["done"])
            # Dask cannot stop a task that has begun, so the task must see that nobody waits for it.
            if task.state == "cancelled" or worker.status.name in ("closing", "closed"):
                process.kill()
        process.wait()
    if process.returncode < 0:
        raise ChildProcessError  # So that Dask tries again: the worker's own end may be the cause.
    return host | said | ({"output": output} if process.returncode else {})
