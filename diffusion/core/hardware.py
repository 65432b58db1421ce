"""The choice of device and precision."""

import ctypes
import os
import platform
import re
from dataclasses import dataclass

import torch

from diffusion.core.errors import StudyError


@dataclass(frozen=True)
class Hardware:
    """Where networks run, and the type in which they multiply."""

    device: torch.device
    dtype: torch.dtype

    def description(self) -> dict[str, str]:
        """Runs compare fairly only if these are the same."""
        on_gpu = self.device.type == "cuda"
        device = torch.cuda.get_device_name(self.device) if on_gpu else self.device.type
        return {"device": device, "precision": str(self.dtype).removeprefix("torch.")}

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, self.dtype == torch.bfloat16)


def choose_hardware(device: str = "auto", precision: str = "auto") -> Hardware:
    """Take CUDA, then MPS, then the CPU, and bf16 only where the hardware multiplies in it.

    `device` may name one card, as `cuda:1` does.
    """
    if device == "auto":
        device = next(name for name in ("cuda", "mps", "cpu") if not _fault(name))
    elif fault := _fault(device):
        raise StudyError(f"device: {fault}; use auto or cpu")
    chosen = torch.device(device)
    if device == "cuda" and torch.cuda.current_device() not in (usable := usable_gpus()):
        chosen = torch.device("cuda", usable[0])
    use_bf16 = precision == "auto" and _has_bf16(chosen)
    return Hardware(chosen, torch.bfloat16 if use_bf16 else torch.float32)


def usable_gpus() -> list[int]:
    """The cards that the installed torch has kernels for."""
    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    return [gpu for gpu in range(count) if _has_kernels(torch.cuda.get_device_capability(gpu))]


def _has_kernels(capability: tuple[int, int]) -> bool:
    """Machine code (sm) runs on later cards of its generation, PTX (compute) on all later cards."""
    names = " ".join(torch.cuda.get_arch_list())
    built = re.findall(r"(sm|compute)_(\d+)(\d)", names)  # ROCm's cards go by other names.
    return not built or any(
        (int(major), int(minor)) <= capability
        and (kind == "compute" or int(major) == capability[0])
        for kind, major, minor in built
    )


def _fault(device: str) -> str | None:
    """Why the device cannot be used, or None if it can."""
    if not re.fullmatch(r"cpu|mps|cuda(:\d+)?", device):
        return f"{device!r} is none of cpu, mps, cuda and cuda:N"
    kind, _, index = device.partition(":")
    if kind == "cuda" and torch.cuda.is_available() and int(index or 0) < torch.cuda.device_count():
        is_usable = int(index) in usable_gpus() if index else bool(usable_gpus())
        if is_usable:
            return None
        return f"torch {torch.__version__} has no kernels for this {device} card"
    if kind == "mps" and torch.mps.is_available():
        return None if torch.__version__ >= "2.14" else "mps needs torch 2.14 or newer"
    return None if kind == "cpu" else f"this machine has no {device}"


def dedicate_process(gpu: int | None = None) -> None:
    """Tune the whole process for this work. A program calls it once, and the library never does."""
    _keep_freed_memory()
    if torch.cuda.is_available():
        # Identical reruns. An operation that CUDA cannot repeat exactly is an error that names it.
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.set_deterministic_debug_mode("error")
        torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
    torch.backends.cudnn.allow_tf32 = False  # Scores and likelihoods need true float32.
    if gpu is not None:
        torch.cuda.set_device(gpu)


def _keep_freed_memory() -> None:
    """Stop glibc from returning each freed activation to the system.

    The page faults that fetch the memory back take over a third of a training step.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3  # From malloc.h.
        libc = ctypes.CDLL(None)
        libc.mallopt(trim_threshold, 256 << 20)
        libc.mallopt(mmap_threshold, 32 << 20)


def _has_bf16(device: torch.device) -> bool:
    if device.type != "cpu":
        return device.type == "cuda" and torch.cuda.get_device_capability(device) >= (8, 0)
    # oneDNN emulates bf16, very slowly, when the chip lacks it or it is told not to use it.
    limit = os.environ.get("ONEDNN_MAX_CPU_ISA", "ALL").upper()
    allowed = limit in ("ALL", "DEFAULT") or any(
        part in limit for part in ("BF16", "FP16", "AMX", "AVX10")
    )
    return allowed and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
