"""Writing into folders where users keep files of their own."""

import json
import zlib
from collections.abc import Iterable
from pathlib import Path

from diffusion.core.files import write_bytes, write_json


def publish(files: Iterable[tuple[Path, bytes]], listing: Path, root: Path = Path()) -> None:
    """Write the files under `root`, and note them in the `listing`.

    A file that was listed last time and is not written now is removed, unless the user changed it.
    """
    listing = root / listing
    earlier = json.loads(listing.read_bytes()) if listing.exists() else {}
    written = {}
    for name, content in files:
        written[name.as_posix()] = zlib.crc32(content)
        if not (root / name).is_file() or (root / name).read_bytes() != content:
            write_bytes(root / name, content)
    for name in earlier.keys() - written.keys():
        if (file := root / name).is_file() and zlib.crc32(file.read_bytes()) == earlier[name]:
            file.unlink()
    write_json(listing, written)
