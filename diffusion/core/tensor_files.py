"""Safetensors files that state their kind and format version, and carry a checksum."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from diffusion.core.errors import StudyError
from diffusion.core.files import write_bytes

# One metadata key only: safetensors writes several in an order that varies between runs.
_KEY = "diffusion-study"


@dataclass(frozen=True)
class TensorFormat:
    kind: str
    version: int

    def save(self, path: Path, tensors: Mapping[str, Tensor], details: object = None) -> None:
        plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
        header = {
            "kind": self.kind,
            "version": self.version,
            "details": details,
            "crc32": _checksum(plain, details),
        }
        write_bytes(path, safetensors.torch.save(plain, {_KEY: json.dumps(header)}))

    def load(self, path: Path) -> tuple[dict[str, Tensor], Any]:
        """Return the tensors and the details that `save` was given."""
        if not path.is_file():
            raise StudyError(f"{path} is not a file; expected a {self.kind}")
        try:
            with safetensors.safe_open(path, "pt") as file:
                header = json.loads((file.metadata() or {}).get(_KEY, "{}"))
                if header.get("kind") != self.kind:
                    raise StudyError(f"{path} is not a diffusion-study {self.kind}")
                tensors = file.get_tensors()
        except (safetensors.SafetensorError, json.JSONDecodeError) as error:
            raise StudyError(f"{path} is truncated or is not a {self.kind}: {error}") from error
        if header["version"] != self.version:
            raise StudyError(
                f"{path} has {self.kind} format {header['version']}, and this release reads "
                f"format {self.version}: upgrade diffusion-study"
            )
        if header["crc32"] != _checksum(tensors, header["details"]):
            raise StudyError(f"{path} is damaged: its content does not match its checksum")
        return tensors, header["details"]


def _checksum(tensors: Mapping[str, Tensor], details: object) -> int:
    checksum = zlib.crc32(json.dumps(details).encode())
    for name in sorted(tensors):
        checksum = zlib.crc32(tensors[name].flatten().view(torch.uint8).numpy().data, checksum)
    return checksum
