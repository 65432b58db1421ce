"""Arrays in files, whose shape is known and checked before any value is read."""

import gzip
import math
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any, cast

import numpy as np
from numpy.typing import NDArray

from diffusion.core.errors import StudyError

MAX_BYTES = 4 * 2**30
_CHUNK_BYTES = 2**23
# What zipfile, gzip and NumPy's header parser raise, between them, on damaged bytes.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, struct.error, TokenError, SyntaxError, EOFError),
    *(OSError, RuntimeError, ValueError, TypeError, KeyError, IndexError),
)

Array = NDArray[Any]
_Opener = Callable[[], AbstractContextManager[IO[bytes]]]


@contextmanager
def naming_damage(path: Path, *others: type[Exception]) -> Iterator[None]:
    faults: tuple[type[Exception], ...] = (*_DAMAGE, *others)
    try:
        yield
    except StudyError:
        raise
    except faults as error:
        cause = " ".join(str(error).split())[:200] or "it ends early"
        raise StudyError(f"cannot read {path}: {cause}") from error


@dataclass(frozen=True)
class StoredArray:
    """`load` reads all of it. `stream` reads so many rows at a time, if the file allows that."""

    path: Path
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    load: Callable[[], Array]
    stream: Callable[[int], Iterator[Array]] | None = None

    def whole(self) -> Array:
        if self.dtype.hasobject:
            raise StudyError(f"{self.path} holds pickled objects; only plain arrays are read")
        if (size := math.prod(self.shape) * self.dtype.itemsize) > MAX_BYTES:
            raise StudyError(
                f"{self.path} holds {size / 2**30:,.1f} GiB that must be read at once; "
                f"the limit is {MAX_BYTES >> 30} GiB"
            )
        with naming_damage(self.path):
            return self.load()

    def chunks(self) -> Iterator[Array]:
        rows = max(1, _CHUNK_BYTES // (math.prod(self.shape[1:]) * self.dtype.itemsize))
        if self.stream:
            with naming_damage(self.path):
                yield from self.stream(rows)
        else:
            yield from np.split(self.whole(), range(rows, self.shape[0], rows))


def in_memory(path: Path, values: Array) -> StoredArray:
    return StoredArray(path, values.shape, values.dtype, lambda: values)


def open_npy(path: Path) -> StoredArray:
    with naming_damage(path), path.open("rb") as file:
        return _from_npy_header(path, file, path.stat().st_size, lambda: path.open("rb"))


def open_npz(path: Path) -> dict[str, StoredArray]:
    @contextmanager
    def opened(member: zipfile.ZipInfo) -> Iterator[IO[bytes]]:
        with zipfile.ZipFile(path) as archive, archive.open(member) as file:
            yield file

    with naming_damage(path), zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        if not all(member.filename.endswith(".npy") for member in members):
            raise ValueError("it is damaged, or is a zip of other files than arrays")
        arrays = {}
        for member in members:
            with archive.open(member) as file:
                array = _from_npy_header(path, file, member.file_size, partial(opened, member))
            arrays[member.filename.removesuffix(".npy")] = array
        return arrays


def open_idx(path: Path) -> StoredArray:
    """Two zero bytes, 8 for uint8, the number of axes, each axis's length, then the values."""

    def opened() -> IO[bytes]:
        return cast(IO[bytes], gzip.open(path) if path.suffix == ".gz" else path.open("rb"))

    with naming_damage(path), opened() as file:
        magic = file.read(4)
        if magic not in (b"\0\0\x08\x01", b"\0\0\x08\x03"):
            raise ValueError("its header is not that of an IDX file of uint8 labels or images")
        shape = tuple(np.frombuffer(file.read(4 * magic[3]), ">u4", magic[3]).tolist())
        return _after_header(path, opened, file.tell(), shape, np.dtype(np.uint8))


def open_mat(path: Path) -> dict[str, StoredArray]:
    from scipy.io import matlab  # Slow to import, and seldom needed.

    with naming_damage(path, matlab.MatReadError):
        listed = [entry for entry in matlab.whosmat(path) if entry[2] not in ("cell", "struct")]
        sizes = {"double": 8, "single": 4, "uint8": 1}
        if sum(math.prod(shape) * sizes.get(kind, 4) for _, shape, kind in listed) > MAX_BYTES:
            raise ValueError(f"a .mat is read at once, and the limit is {MAX_BYTES >> 30} GiB")
        content = matlab.loadmat(path, variable_names=[name for name, _, _ in listed])
    arrays = {}
    for name, _, _ in listed:
        values = np.asarray(content[name])
        # MATLAB counts images along the last axis, and has no arrays of one axis.
        if values.ndim > 2 and values.shape[0] == values.shape[1]:
            values = np.moveaxis(values, -1, 0)
        arrays[name] = in_memory(path, values.ravel() if values.shape[:-1] == (1,) else values)
    return arrays


def _from_npy_header(path: Path, file: IO[bytes], size: int, opened: _Opener) -> StoredArray:
    npy = np.lib.format
    is_first_version = npy.read_magic(file) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    shape, by_columns, dtype = read_header(file)
    start = file.tell()
    # A zip's checksum is tested only at its last byte, so the values must end exactly there.
    claimed = math.prod(shape) * dtype.itemsize
    if not dtype.hasobject and claimed != size - start:
        raise ValueError(
            f"it is damaged or cut short: a header claims {claimed:,} bytes, of shape {shape}, "
            f"and {size - start:,} follow"
        )
    if by_columns:
        flipped = _after_header(path, opened, start, shape[::-1], dtype)
        return StoredArray(path, shape, dtype, lambda: flipped.load().T)
    return _after_header(path, opened, start, shape, dtype)


def _after_header(
    path: Path, opened: _Opener, start: int, shape: tuple[int, ...], dtype: np.dtype[Any]
) -> StoredArray:
    def stream(rows: int) -> Iterator[Array]:
        count = shape[0] if shape else 1
        with opened() as file:
            file.read(start)
            for first in range(0, count, rows):
                chunk_shape = (min(rows, count - first), *shape[1:])
                size = math.prod(chunk_shape) * dtype.itemsize
                if len(content := file.read(size)) < size:
                    raise EOFError
                yield np.frombuffer(content, dtype).reshape(chunk_shape)
            if file.read(1):
                raise ValueError("it is longer than its header says")

    def load() -> Array:
        values, first = np.empty(shape or 1, dtype), 0
        for chunk in stream(max(1, _CHUNK_BYTES // max(1, values[:1].nbytes))):
            values[first : first + len(chunk)] = chunk
            first += len(chunk)
        return values.reshape(shape)

    return StoredArray(path, shape, dtype, load, stream)
