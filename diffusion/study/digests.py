"""Short names for content, which change when it does."""

import ast
import hashlib
import json
import os
from pathlib import Path

from diffusion.core.files import write_json

_LIBRARY = Path(__file__).parent.parent


def digest(*parts: object) -> str:
    """A digest of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def files_under(path: Path) -> dict[str, Path]:
    """The files by relative name, without hidden files and Python's caches."""
    if not path.is_dir():
        return {"": path} if path.exists() else {}
    found: list[Path] = []
    for folder, folders, names in os.walk(path):
        folders[:] = [name for name in folders if name[0] != "." and name != "__pycache__"]
        found += [Path(folder, name) for name in names if name[0] != "."]
    return {file.relative_to(path).as_posix(): file for file in found if file.is_file()}


def tree_digest(path: Path, memo: Path | None = None) -> str:
    """A digest of a file or a folder. With a `memo` file, untouched files are not read again."""
    files = files_under(path)
    stats = {name: file.stat() for name, file in files.items()}
    looks = digest(
        str(path), {k: (s.st_size, s.st_mtime_ns, s.st_ctime_ns) for k, s in stats.items()}
    )
    if memo and memo.exists() and (known := json.loads(memo.read_bytes()).get(looks)):
        return str(known)
    content = digest({name: file_digest(file) for name, file in files.items()})
    if memo:
        write_json(memo, {looks: content})
    return content


def code_digest(package: str) -> str:
    """A digest of one of the library's packages, which ignores # comments and formatting."""
    sources = sorted((_LIBRARY / package).rglob("*.py"))
    return digest([ast.unparse(ast.parse(file.read_bytes())) for file in sources])
