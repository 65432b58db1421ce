"""The store of finished and unfinished work, which arms, experiments and reruns share.

Each piece of work has a folder, named by a key of all that it depends on. Its seal, written last,
marks it as finished, says what made it, and lists its files' digests.
"""

import json
import re
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from diffusion.core.files import write_bytes, write_json
from diffusion.study.digests import file_digest, files_under

SEAL = "seal.json"
PROGRESS = ".progress.safetensors"
"""Where unfinished training waits. Hidden files are no part of the result."""
_FORCED_BY = ".forced-by"

Make = Callable[[Path], dict[str, str]]
"""Does the work in a folder, and returns the versions and hardware that it used."""


def read_seal(folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / SEAL).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def _digests(folder: Path) -> dict[str, str]:
    files = sorted(files_under(folder).items())
    return {name: file_digest(file) for name, file in files if name != SEAL}


def _is_finished(folder: Path, key: str) -> bool:
    seal = read_seal(folder)
    return seal.get("key") == key and seal.get("files") == _digests(folder)


def _copy(source: Path, target: Path) -> None:
    shutil.rmtree(target, ignore_errors=True)
    shutil.copytree(source, target, ignore=shutil.ignore_patterns(".*"))


@dataclass(frozen=True)
class Store:
    """With `forced_by`, only the work that this same command has begun counts."""

    folder: Path
    forced_by: str | None = None

    def provide(
        self, key: str, target: Path, make: Make | None, elsewhere: Iterable[Path] = ()
    ) -> bool:
        """Copy the finished work to `target`, and return whether there was any.

        If neither the store nor a folder `elsewhere` has it, `make` does it. Whoever asks for the
        same key meanwhile waits.
        """
        entry = self.folder / key
        self.folder.mkdir(parents=True, exist_ok=True)
        with self._lock(key):
            self._discard_if_forced(entry)
            if not _is_finished(entry, key):
                copies = () if self.forced_by else elsewhere
                if copy := next((folder for folder in copies if _is_finished(folder, key)), None):
                    _copy(copy, entry)
                elif make:
                    entry.mkdir(exist_ok=True)
                    made_by = make(entry)
                    write_json(entry / SEAL, {"key": key, "by": made_by, "files": _digests(entry)})
                else:
                    return False
            (entry / PROGRESS).unlink(missing_ok=True)
            entry.touch()
            if read_seal(target) != read_seal(entry) or not _is_finished(target, key):
                _copy(entry, target)
        return True

    def prune(self, most_bytes: float) -> None:
        """Remove what was used longest ago, until the rest fits. Work in progress is spared."""
        entries = []
        for entry in self.folder.glob("*/"):
            if re.fullmatch("[0-9a-f]{32}", entry.name):
                with suppress(FileNotFoundError):  # Another study may be pruning too.
                    size = sum(file.stat().st_size for file in entry.iterdir())
                    entries.append((entry.stat().st_mtime_ns, size, entry))
        kept = 0
        for _, size, entry in sorted(entries, reverse=True):
            kept += size
            if kept > most_bytes:
                with suppress(Timeout), self._lock(entry.name).acquire(blocking=False):
                    shutil.rmtree(entry, ignore_errors=True)
                    (self.folder / f"{entry.name}.lock").unlink(missing_ok=True)

    def _lock(self, key: str) -> FileLock:
        return FileLock(self.folder / f"{key}.lock")

    def _discard_if_forced(self, entry: Path) -> None:
        mark = entry / _FORCED_BY
        if self.forced_by and not (mark.exists() and mark.read_text() == self.forced_by):
            shutil.rmtree(entry, ignore_errors=True)
            write_bytes(mark, self.forced_by.encode())
