"""A new study: the pipeline and a copy of the library, so that DVC tracks all its code."""

import shutil
import subprocess
from pathlib import Path

from diffusion.core.errors import StudyError

_LIBRARY = Path(__file__).resolve().parent.parent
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
    "stages",
)


def create_study(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise StudyError(f"{folder} already exists and is not an empty folder; nothing was changed")
    if not shutil.which("git"):
        raise StudyError("a study needs git, which is not on the PATH")
    packaged = _LIBRARY.parent / "diffusion_study_template"
    template = packaged if packaged.is_dir() else _LIBRARY.parent
    for name, source in {"diffusion": _LIBRARY, **{n: template / n for n in TEMPLATE}}.items():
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
    for words in (["init"], ["add", "--all"], [*author, "commit", "--message", "Start the study"]):
        if (result := git(*words)).returncode:
            raise StudyError(f"git failed in {folder}: {result.stderr.strip()}")
    print(f"Made a study in {folder}. Edit its params.yaml if you like, and run `dvc repro` there.")
