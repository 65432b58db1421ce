"""Safetensors files that state their kind and format version, and carry a checksum."""

import json
import sys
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
# A second checksum, of the rest of the header. Release 0.1.0 wrote the other entries alone.
_SEAL, _ENTRIES = "header_crc32", {"kind", "version", "details", "crc32"}


class DamagedFileError(StudyError):
    """The file is not as it was written."""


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
        header[_SEAL] = _header_checksum(header, plain)
        write_bytes(path, safetensors.torch.save(plain, {_KEY: json.dumps(header)}))

    def load(self, path: Path) -> tuple[dict[str, Tensor], Any]:
        """Return the tensors and the details that `save` was given."""
        if not path.is_file():
            raise StudyError(f"{path} is not a file; expected a {self.kind}")
        tensors, header = self._read(path)
        if header["kind"] != self.kind:
            raise StudyError(f"{path} is not a diffusion-study {self.kind}")
        if header["version"] != self.version:
            raise StudyError(
                f"{path} has {self.kind} format {header['version']!r}, and this release reads "
                f"format {self.version}: upgrade diffusion-study"
            )
        if header["crc32"] != _checksum(tensors, header["details"]):
            raise DamagedFileError(f"{path} is damaged: its content does not match its checksum")
        return tensors, header["details"]

    def load_if_whole(self, path: Path) -> tuple[dict[str, Tensor], Any] | None:
        """For work that can be done again: None if the file is absent or damaged."""
        try:
            return self.load(path) if path.exists() else None
        except DamagedFileError as error:
            print(f"{error}; starting again", file=sys.stderr)
            return None

    def _read(self, path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
        try:
            with safetensors.safe_open(path, "pt") as file:
                if _KEY not in (metadata := file.metadata() or {}):
                    raise DamagedFileError(f"{path} is not a diffusion-study {self.kind}")
                header, tensors = json.loads(metadata[_KEY]), file.get_tensors()
        except (safetensors.SafetensorError, json.JSONDecodeError) as error:
            # The cause can quote the damaged bytes.
            raise DamagedFileError(
                f"{path} is truncated or is not a {self.kind}: {str(error)!r}"
            ) from error
        if isinstance(header, dict) and header.keys() >= _ENTRIES:
            if header.keys() == _ENTRIES:
                return tensors, header
            if header.pop(_SEAL, None) == _header_checksum(header, tensors):
                return tensors, header
        raise DamagedFileError(f"{path} is damaged: its header does not match its checksum")


def copy_into(state: Mapping[str, Tensor], saved: Mapping[str, Tensor], path: Path) -> None:
    """Fill a state dict from a file's tensors, provided that all names and shapes agree."""
    wanted = {(name, x.shape) for name, x in state.items()}
    found = {(name, x.shape) for name, x in saved.items()}
    if wanted != found:
        name, _ = min(wanted ^ found)
        raise StudyError(f"{path} is damaged or was made for other settings: {name!r} does not fit")
    for name, tensor in state.items():
        tensor.copy_(saved[name])


def _header_checksum(header: object, tensors: Mapping[str, Tensor]) -> int:
    layout = [(name, str(x.dtype), *x.shape) for name, x in sorted(tensors.items())]
    return zlib.crc32(json.dumps([header, layout]).encode())


def _checksum(tensors: Mapping[str, Tensor], details: object) -> int:
    checksum = zlib.crc32(json.dumps(details).encode())
    for name in sorted(tensors):
        checksum = zlib.crc32(tensors[name].flatten().view(torch.uint8).numpy().data, checksum)
    return checksum
