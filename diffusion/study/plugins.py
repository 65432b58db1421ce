"""Users' own schedules and processes, kept as Python files in one folder."""

import importlib
import sys
from pathlib import Path
from types import ModuleType


def plugin_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*.py"))


def load_plugins(folder: Path) -> None:
    """Import the folder's files as the package `plugins`, so that they can import each other."""
    package = sys.modules.setdefault("plugins", ModuleType("plugins"))
    package.__path__ = [str(folder.resolve())]
    for file in plugin_files(folder):
        importlib.import_module(f"plugins.{file.stem}")
