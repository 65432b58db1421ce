"""Where unfinished training waits. DVC deletes a stage's outputs first, so not among those."""

import hashlib
import shutil
import sys
from pathlib import Path

import torch

from diffusion.core.hardware import Hardware
from diffusion.study.layout import DATASET, SCRATCH


def progress_folder(name: str) -> Path:
    return SCRATCH / "progress" / name


def forget_progress(name: str) -> None:
    shutil.rmtree(progress_folder(name), ignore_errors=True)


def fingerprint(hardware: Hardware, *settings: object) -> str:
    """A file name that only the same settings, data, code and arithmetic give again."""
    digest = hashlib.sha256(repr((settings, hardware, torch.__version__)).encode())
    ours = ("__main__", "diffusion", "plugins", "stages")
    modules = [module for name, module in sorted(sys.modules.items()) if name.split(".")[0] in ours]
    sources = [Path(file) for module in modules if (file := getattr(module, "__file__", None))]
    for path in [DATASET, *sources]:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return f"{digest.hexdigest()[:32]}.safetensors"
