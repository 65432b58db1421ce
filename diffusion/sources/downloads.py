"""The public datasets' files, each kept only if its checksum is right."""

import gzip
import hashlib
import socket
import tempfile
import zlib
from collections.abc import Sequence
from http.client import HTTPException
from pathlib import Path

from diffusion.core.errors import StudyError

MNIST_MD5 = {
    "train-images-idx3-ubyte.gz": "f68b3c2dcbeaaa9fbdd348bbdeb94873",
    "train-labels-idx1-ubyte.gz": "d53e105ee54ea40749a09fcbcd1e9432",
    "t10k-images-idx3-ubyte.gz": "9fb629c4189551a2d022fa330f9573f3",
    "t10k-labels-idx1-ubyte.gz": "ec29112dd5afa0611ce80d1b7f02629c",
}
# Of the unpacked content, so that recompressed copies, such as Debian's, can serve offline.
FASHION_CONTENT_MD5 = {
    "train-images-idx3-ubyte.gz": "f4a8712d7a061bf5bd6d2ca38dc4d50a",
    "train-labels-idx1-ubyte.gz": "9018921c3c673c538a1fc5bad174d6f9",
    "t10k-images-idx3-ubyte.gz": "8181f5470baa50b63fa0f6fddb340f0a",
    "t10k-labels-idx1-ubyte.gz": "15d484375f8d13e6eb1aabb0c3f46965",
}
CIFAR10_MIRRORS = ["https://www.cs.toronto.edu/~kriz/"]
CIFAR10_FILE = ("cifar-10-binary.tar.gz", "c32a1d4ab5d03f1284b67883e8d87530")


def _has_md5(path: Path, md5: str) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return hashlib.file_digest(file, "md5").hexdigest() == md5


def _unpacks_to(path: Path, md5: str) -> bool:
    try:
        return hashlib.md5(gzip.decompress(path.read_bytes())).hexdigest() == md5
    except (OSError, EOFError, zlib.error):
        return False


def verify_mnist(folder: Path) -> Path:
    for name, md5 in MNIST_MD5.items():
        if not _has_md5(folder / name, md5):
            raise StudyError(
                f"data.path: {folder / name} is missing or is not MNIST's; "
                "for your own images, set data.name to folder"
            )
    return folder


def download_fashion_mnist(folder: Path) -> Path:
    from torchvision.datasets import FashionMNIST  # Slow to import, and seldom needed.

    for name, md5 in FashionMNIST.resources:
        if not _unpacks_to(folder / name, FASHION_CONTENT_MD5[name]):
            download(FashionMNIST.mirrors, name, md5, folder)
    return folder


def download_cifar10(folder: Path) -> Path:
    return download(CIFAR10_MIRRORS, *CIFAR10_FILE, folder)


def download(mirrors: Sequence[str], name: str, md5: str, folder: Path) -> Path:
    from torchvision.datasets.utils import download_url

    if _has_md5(folder / name, md5):
        return folder / name
    folder.mkdir(parents=True, exist_ok=True)
    failures, timeout = [], socket.getdefaulttimeout()
    for mirror in mirrors:
        # torchvision writes in place and waits for ever, so it gets a side folder and a limit.
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            socket.setdefaulttimeout(60)
            try:
                download_url(mirror + name, scratch, name, md5)
                return Path(scratch, name).replace(folder / name)
            except (OSError, HTTPException, RuntimeError) as error:
                failures.append(f"{mirror}{name} ({error})")
            finally:
                socket.setdefaulttimeout(timeout)
    raise StudyError(f"cannot download {name} with MD5 {md5}; tried {'; '.join(failures)}")
