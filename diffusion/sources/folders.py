"""From a file or a folder to the pieces that it holds."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from diffusion.core.errors import StudyError
from diffusion.core.shapes import Size
from diffusion.sources import arrays
from diffusion.sources.collection import NoImages, PicturePiece, Piece
from diffusion.sources.names import as_text, listed, part_named, subject
from diffusion.sources.pictures import opened
from diffusion.sources.sizes import DEFAULT_FILE_SIZE
from diffusion.sources.stored_arrays import open_mat, open_npy, open_npz

# HEIC and JPEG XL are listed so that such photos are named as unreadable, and not passed over.
_ENDINGS = (
    ".avif .bmp .gif .heic .heif .jfif .jp2 .jpe .jpeg .jpg .jxl "
    ".pbm .pgm .png .pnm .ppm .tga .tif .tiff .webp"
)
PICTURE_ENDINGS = tuple(_ENDINGS.split())
_TABLES = (".csv", ".tsv", ".csv.gz")
_SETS = (".npz", ".npy", ".mat", ".parquet", *_TABLES)
_KINDS = (
    "the kinds that are read are image files (PNG, JPEG, TIFF and others), .npz, .npy, .mat, "
    ".csv, .tsv and .parquet, a folder of any of these, and a folder of IDX files"
)
_LITTER = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "Thumbs.db", "desktop.ini")
_MOST_PREVIEWS = 20  # So few pictures beside a file of many images only illustrate it.

_Place = tuple[str, ...]


def find_pieces(path: Path, size: Size | None, notes: list[str]) -> Sequence[Piece]:
    """Only `size` can tell the shape of oblong images that are stored as rows."""
    if path.is_dir():
        return arrays.idx_pieces(path) or _folder_pieces(path, size, notes)
    if not path.name.lower().endswith(PICTURE_ENDINGS):
        if not path.exists():
            raise StudyError(f"{path} does not exist")
        if path.name.lower().endswith(_SETS):
            return _set_pieces([path], size, notes)
        try:
            with opened(str(path), str(path)):
                pass
        except StudyError as error:
            raise StudyError(f"cannot read {path}; {_KINDS}") from error
    return [_picture_piece(path, (), [str(path)])]


def _folder_pieces(folder: Path, size: Size | None, notes: list[str]) -> Sequence[Piece]:
    pictures: list[tuple[_Place, str]] = []
    sets: dict[tuple[_Place, str], list[Path]] = defaultdict(list)
    skipped = []
    for place, entry in _walk(str(folder), ()):
        name = entry.name.lower()
        if name.endswith(PICTURE_ENDINGS):
            pictures.append((place, entry.path))
        elif name.endswith(_SETS):
            # The .npy files of a folder go together, as the arrays of a .npz do.
            sets[place, "" if name.endswith(".npy") else entry.name].append(Path(entry.path))
        else:
            skipped.append(entry.name)
    pieces: list[Piece] = []
    refusals = []
    for (place, _), files in sets.items():
        try:
            found = _set_pieces(files, size, notes) if len(pictures) <= _MOST_PREVIEWS else []
        except NoImages as error:
            found = []
            refusals.append((error, part_named(files[0].name)))
        pieces += [replace(one, place=place + one.place, folders=len(place)) for one in found]
        if not found:
            skipped += [file.name for file in files]
    for refusal, part in refusals:
        if (pieces and part) or not (pieces or pictures):
            raise refusal
    if pieces:
        skipped += [Path(file).name for _, file in pictures]
    elif not pictures:
        raise StudyError(f"{folder} holds no images; {_KINDS}")
    if skipped:
        notes.append(f"Files that were not read: {listed(skipped, 3)}.")
    return pieces or _picture_pieces(folder, pictures)


def _walk(folder: str, place: _Place) -> Iterator[tuple[_Place, os.DirEntry[str]]]:
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name.startswith(".") or entry.name in _LITTER:
            continue
        if not entry.is_dir():
            yield place, entry
        elif entry.is_symlink():
            raise StudyError(
                f"{entry.path} links to a folder, in which changes would not be seen; "
                "copy it, or link its files one by one"
            )
        else:
            yield from _walk(entry.path, (*place, as_text(entry.name)))


def _picture_pieces(folder: Path, pictures: list[tuple[_Place, str]]) -> list[PicturePiece]:
    # Files that are all named like train_001.png and test_001.png are split by their names.
    parts = []
    for _, file in pictures:
        stem = Path(file).stem
        if not (part := part_named(stem)) or subject(stem):
            break
        parts.append(part)
    are_split = len(parts) == len(pictures) and len(set(parts)) > 1
    groups = defaultdict(list)
    for index, (place, file) in enumerate(pictures):
        groups[(*place, parts[index]) if are_split else place].append(file)
    return [_picture_piece(folder, place, files) for place, files in groups.items()]


def _picture_piece(path: Path, place: _Place, files: list[str]) -> PicturePiece:
    return PicturePiece(
        path=path,
        place=place,
        folders=len(place),
        count=len(files),
        side=DEFAULT_FILE_SIZE,
        pictures=lambda: zip(files, files, strict=True),
    )


def _set_pieces(files: list[Path], size: Size | None, notes: list[str]) -> Sequence[Piece]:
    """The pieces of one file of many images, or of the .npy files of a folder."""
    path, name = files[0], files[0].name.lower()
    found: Sequence[Piece]
    if name.endswith(".npy"):
        many = len(files) > 1
        stored = {as_text(file.stem): arrays.as_batch(open_npy(file), many, size) for file in files}
        return arrays.pieces_among(
            stored, path.parent if many else path, size, notes, are_files=True
        )
    # pyarrow and pandas are slow to import, and seldom needed.
    if name.endswith(".parquet"):
        from diffusion.sources.parquet import parquet_pieces

        found = parquet_pieces(path, notes)
    elif name.endswith(_TABLES):
        from diffusion.sources.tables import csv_pieces

        found = csv_pieces(path, size, notes)
    else:
        stored = open_mat(path) if name.endswith(".mat") else open_npz(path)
        found = arrays.pieces_among(stored, path, size, notes)
    stem = re.sub(r"(-\d{5}-of-\d{5}.*|\.csv)$", "", as_text(path.stem))
    # The name of a file's only array says nothing, unless it names a part.
    if len(found) == 1 and not part_named(*found[0].place):
        return [replace(found[0], place=(stem,))]
    return [replace(one, place=(stem, *one.place)) for one in found]
