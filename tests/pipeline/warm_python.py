"""A `python` that has already imported torch, which takes most of a tiny stage's time.

A server imports the libraries once, and forks for each command. The fork takes the command's
folder, environment and streams, and imports the study's own code afresh. It is no child of the
command, so tests of signals, of parent processes and of imports use the real `python`.
"""

import gc
import importlib
import json
import multiprocessing
import os
import runpy
import socket
import socketserver
import sys
from pathlib import Path

_LIBRARIES = "torch", "scipy.special", "pandas", "matplotlib.figure", "joblib"
_STREAMS = [0, 1, 2]
_RUNNERS = {
    "-m": lambda module: runpy.run_module(module, run_name="__main__", alter_sys=True),
    "-c": lambda code: exec(code, {"__name__": "__main__"}),
}


class _Command(socketserver.StreamRequestHandler):
    def handle(self):
        for ours, theirs in enumerate(socket.recv_fds(self.request, 1, len(_STREAMS))[1]):
            os.dup2(theirs, ours)
        folder, variables, (option, program, *arguments) = json.loads(self.rfile.readline())
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(variables)
        sys.path[:0] = [folder, *filter(None, variables.get("PYTHONPATH", "").split(os.pathsep))]
        sys.argv = [option, *arguments]
        # A process of its own ends as `python` does: with a message, a status and its clean-up.
        stage = multiprocessing.get_context("fork").Process(target=_RUNNERS[option], args=[program])
        stage.start()
        stage.join()
        self.wfile.write(str(stage.exitcode).encode())


def serve(address):
    with socketserver.ForkingUnixStreamServer(address, _Command) as server:
        print("listening", flush=True)
        for library in _LIBRARIES:
            importlib.import_module(library)
        gc.freeze()
        server.serve_forever()


def ask(address, *words):
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(address)
        socket.send_fds(server, [b"\n"], _STREAMS)
        server.sendall(json.dumps([str(Path.cwd()), dict(os.environ), words]).encode() + b"\n")
        sys.exit(int(server.recv(16) or 1))


if __name__ == "__main__":
    (ask if len(sys.argv) > 2 else serve)(*sys.argv[1:])
