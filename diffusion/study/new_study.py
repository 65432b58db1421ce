"""A new study: settings and a pipeline, over the installed library."""

import shutil
import subprocess
from argparse import Namespace
from pathlib import Path

from diffusion import __version__
from diffusion.core.errors import StudyError
from diffusion.core.files import require_new_folder
from diffusion.study.launch import template

# pyproject.toml puts the same files into the wheel.
TEMPLATE = (
    ".dvc/.gitignore",
    ".dvc/config",
    ".dvcignore",
    ".gitattributes",
    ".gitignore",
    "data/mnist",
    "dvc.yaml",
    "params.yaml",
    "plugins",
    "stages/__init__.py",
    "stages/templates",
)


def create_study(folder: Path) -> None:
    require_new_folder(folder)
    if not shutil.which("git"):
        raise StudyError("a study needs git, which is not on the PATH")
    for name in TEMPLATE:
        source = template() / name
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir():
            shutil.copytree(source, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copyfile(source, folder / name)

    def git(*words: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(["git", *words], cwd=folder, capture_output=True, text=True)

    # `dvc exp run` needs a first commit, even where git has not been told who the user is.
    is_known = all(git("config", f"user.{key}").returncode == 0 for key in ("name", "email"))
    author = [] if is_known else ["-c", "user.name=diffusion-study", "-c", "user.email="]
    message = f"Start the study with diffusion-study {__version__}"
    for words in (["init"], ["add", "--all"], [*author, "commit", "--message", message]):
        if (result := git(*words)).returncode:
            raise StudyError(f"git failed in {folder}: {result.stderr.strip()}")


def run(arguments: Namespace) -> None:
    create_study(folder := arguments.folder)
    print(f"Made a study in {folder}. Edit its params.yaml if you like, and run `dvc repro` there.")
