"""The choice of device and precision."""

import ctypes
import os
import platform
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
    """Take CUDA, then MPS, then the CPU, and bf16 only where the hardware multiplies in it."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.mps.is_available(), "cpu": True}
    if device == "auto":
        device = next(name for name, found in present.items() if found)
    elif not present[device]:
        raise StudyError(f"device: this machine has no {device}; use auto or cpu")
    use_bf16 = precision == "auto" and _has_bf16(device)
    return Hardware(torch.device(device), torch.bfloat16 if use_bf16 else torch.float32)


def dedicate_process(gpu: int | None = None) -> None:
    """Tune the whole process for this work. A program calls it once, and the library never does."""
    _keep_freed_memory()
    torch.backends.cudnn.deterministic = True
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


def _has_bf16(device: str) -> bool:
    if device != "cpu":
        return device == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    # oneDNN emulates bf16, very slowly, when the chip lacks it or it is told not to use it.
    limit = os.environ.get("ONEDNN_MAX_CPU_ISA", "ALL").upper()
    allowed = limit in ("ALL", "DEFAULT") or any(
        part in limit for part in ("BF16", "FP16", "AMX", "AVX10")
    )
    return allowed and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
