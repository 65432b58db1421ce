"""Users' own schedules, processes, networks and judges, kept as Python files in one folder."""

import importlib
import sys
from pathlib import Path
from types import ModuleType


def load_plugins(folder: Path) -> None:
    """Import the folder's files as the package `plugins`, so that they can import each other."""
    package = sys.modules.setdefault("plugins", ModuleType("plugins"))
    package.__path__ = [str(folder.resolve())]
    for file in sorted(folder.glob("[!.]*.py")):
        importlib.import_module(f"plugins.{file.stem}")
