"""A CSV with an image in each row, and perhaps a header, labels and a split."""

import csv
import gzip
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import pandas as pd

from diffusion.core.errors import StudyError
from diffusion.core.shapes import Size
from diffusion.sources.arrays import array_piece, flat_shape
from diffusion.sources.collection import ArrayPiece, NoImages, Texts, as_labels, check_limits
from diffusion.sources.names import LABEL_WORDS, SPLIT_WORDS, listed, words
from diffusion.sources.stored_arrays import Array, in_memory, naming_damage

_FEWEST_PIXELS = 64
_OBLONG = "For oblong images, give their [height, width] as data.size"
_NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?", re.I)
_WHOLE = re.compile(r"^(-?\d+)[.,]0*$")
_ROW_NAMES = {"", "id", "index", "unnamed", "row", "file", "filename", "name", "path"}


class _Table(NamedTuple):
    separator: str
    decimal: str
    skipped: int  # The lines above the first image.
    width: int
    header: list[str] | None


def csv_pieces(path: Path, size: Size | None, notes: list[str]) -> list[ArrayPiece]:
    with naming_damage(path, csv.Error):
        table = _find_table(path)
        if table.header:
            pixels, label, split = _named_columns(path, table.header, size, notes)
            values, texts = _read(path, table, pixels, notes)
            labels = None if label is None else texts[label]
        else:
            values, labels = _read_unnamed(path, table, size, notes)
            texts, split = {}, None
    if labels is not None:
        labels = as_labels(np.array([_WHOLE.sub(r"\1", label) for label in labels.tolist()]))
    if split is None:
        return [array_piece(in_memory(path, values), "", labels, size)]
    parts = {str(part): texts[split] == part for part in np.unique(texts[split])}
    return [
        array_piece(
            in_memory(path, values[rows]), part, None if labels is None else labels[rows], size
        )
        for part, rows in parts.items()
    ]


def _open(path: Path) -> IO[str]:
    if path.suffix.lower() == ".gz":
        return gzip.open(path, "rt", encoding="utf-8-sig")
    return path.open(encoding="utf-8-sig")


def _find_table(path: Path) -> _Table:
    """The table begins at the first line that is wide enough, under any title."""
    with _open(path) as file:
        try:
            lines = list(itertools.islice(file, 100))
        except UnicodeDecodeError as error:
            raise NoImages(f"{path} is not UTF-8 text; save it as CSV UTF-8") from error
    for index, line in enumerate(lines):
        for separator in "\t;|, ":
            if line.count(separator) < _FEWEST_PIXELS - 1 or line.startswith("##"):
                continue
            row = next(csv.reader([line.lstrip("# ")], delimiter=separator, skipinitialspace=True))
            cells = [cell.strip() for cell in row]
            if sum(map(bool, cells)) < _FEWEST_PIXELS or (separator == " " and "," in line):
                continue
            numbers = [cell for cell in cells if _NUMBER.fullmatch(cell)]
            # pandas names columns 0, 1, 2 and so on.
            counts_up = sum(
                b.isdigit() and a == str(int(b) - 1) for a, b in itertools.pairwise(numbers)
            )
            is_header = len(numbers) < len(cells) / 2 or counts_up >= len(numbers) - 2
            skipped = index + 1 if is_header else index
            has_commas = separator != "," and "," in "".join(lines[skipped:])
            decimal = "," if has_commas else "."
            return _Table(separator, decimal, skipped, len(cells), cells if is_header else None)
    raise NoImages(
        f"{path} is not a table of pixels: it needs an image in each row, with a column for each "
        f"of its {_FEWEST_PIXELS} or more values"
    )


def _named_columns(
    path: Path, header: list[str], size: Size | None, notes: list[str]
) -> tuple[list[int], int | None, int | None]:
    """The pixels are the columns whose names differ only in their numbers."""
    patterns = [re.sub(r"\d+", "0", name.lower()) for name in header]
    sizes = Counter(pattern for pattern in patterns if "0" in pattern)
    pixels = [index for index, pattern in enumerate(patterns) if sizes[pattern] >= _FEWEST_PIXELS]
    if not flat_shape(len(pixels), size):
        raise NoImages(
            f"{path} has {len(pixels):,} numbered columns, such as pixel0, and no square image "
            f"has as many values; if one of them is the label, name it label. {_OBLONG}"
        )
    numbers = {index: re.findall(r"\d+", header[index]) for index in pixels}
    if len({patterns[index] for index in pixels}) == 1 and len(numbers[pixels[0]]) == 1:
        pixels.sort(key=lambda index: int(numbers[index][0]))  # Some tools put 10 before 2.
    rest = {
        index: name for index, name in enumerate(header) if sizes[patterns[index]] < _FEWEST_PIXELS
    }
    split = next((index for index, name in rest.items() if name.lower() in SPLIT_WORDS), None)
    others = [i for i in rest if i != split and not _ROW_NAMES & set(words(rest[i]) or [""])]
    named = [index for index in rest if LABEL_WORDS & set(words(rest[index]))]
    if not named and len(others) == 1:
        named = others
    label = named[0] if named else None
    if unused := [name for index, name in rest.items() if name and index not in (label, split)]:
        notes.append(f"Columns that were not used: {listed(unused)}.")
    return pixels, label, split


def _read_unnamed(
    path: Path, table: _Table, size: Size | None, notes: list[str]
) -> tuple[Array, Texts | None]:
    with _open(path) as file:
        first = next(itertools.islice(file, table.skipped, None))
    cells = first.strip().rstrip(table.separator).split(table.separator)
    if flat_shape(width := len(cells), size):
        return _read(path, table, list(range(width)), notes)[0], None
    if not flat_shape(width - 1, size):
        raise NoImages(
            f"{path} has {width:,} columns, which is not the values of a square image, with or "
            "without a label; add a header that names them, such as id,label,pixel0,pixel1. "
            + _OBLONG
        )
    for end in (0, width - 1):
        if not _NUMBER.fullmatch(cells[end].strip(' "')):
            values, texts = _read(path, table, [i for i in range(width) if i != end], notes)
            return values, texts[end]
    values, _ = _read(path, table, list(range(width)), notes)
    first_kinds = _label_kinds(values[:, 0], values[:, 1])
    last_kinds = _label_kinds(values[:, -1], values[:, -2])
    if not (2 * first_kinds < last_kinds or 2 * last_kinds < first_kinds):
        raise StudyError(
            f"{path}: cannot tell whether the label is the first column or the last; add a "
            "header, such as label,pixel0,pixel1"
        )
    is_first = first_kinds < last_kinds
    notes.append(f"The {'first' if is_first else 'last'} column was taken for the label.")
    labels, values = (values[:, 0], values[:, 1:]) if is_first else (values[:, -1], values[:, :-1])
    return values, labels.astype(int).astype(str)


def _label_kinds(column: Array, neighbour: Array) -> float:
    """How many values a column has, or infinity if it behaves like a pixel in a corner."""
    kinds, counts = np.unique(column, return_counts=True)
    is_background = (column == neighbour).mean() > 0.8
    follows = (
        len(kinds) > 1 and np.ptp(neighbour) > 0 and np.corrcoef(column, neighbour)[0, 1] > 0.7
    )
    return np.inf if is_background or follows or (kinds % 1).any() else len(counts)


def _read(
    path: Path, table: _Table, pixels: list[int], notes: list[str]
) -> tuple[Array, dict[int, Texts]]:
    """The pixel columns as numbers, and the others as text."""
    others = sorted(set(range(table.width)) - set(pixels))
    blocks, texts, count, remarks = [], [], 0, 0
    with _open(path) as file, _counting_lines_from(path, table.skipped):
        for _ in range(table.skipped):  # `skiprows` would heed a stray quote in a title.
            file.readline()
        # A row that is too long fills the one spare column, where it is noticed.
        for chunk in pd.read_csv(
            file,
            sep=table.separator,
            decimal=table.decimal,
            names=range(table.width + 1),
            index_col=False,
            dtype=dict.fromkeys(others, str),
            keep_default_na=False,
            na_values=[""],
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
            chunksize=max(1, 2**22 // table.width),
        ):
            cells = chunk[pixels]
            is_image = (cells.notna().sum(axis=1) > 1).to_numpy()
            remarks += int((chunk.notna().any(axis=1) & ~is_image).sum())
            blocks.append(_numbers(path, table, chunk[is_image], pixels))
            texts.append(chunk.loc[is_image, others].fillna(""))
            count += len(blocks[-1])
            check_limits(count, len(pixels) * blocks[-1].itemsize)
    if not count:
        raise NoImages(f"{path} has a header and no images")
    if remarks:
        notes.append(f"Left out: {remarks:,} rows of text with no pixels.")
    text = pd.concat(texts)
    return np.concatenate(blocks), {i: np.char.strip(text[i].to_numpy(str)) for i in others}


@contextmanager
def _counting_lines_from(path: Path, skipped: int) -> Iterator[None]:
    try:
        yield
    except pd.errors.ParserError as error:
        if not (line := re.search(r"fields in line (\d+)", str(error))):
            raise
        raise StudyError(f"{path}: line {skipped + int(line[1])} has too many columns") from error


def _numbers(path: Path, table: _Table, rows: pd.DataFrame, pixels: list[int]) -> Array:
    cells = rows[pixels]
    worded = [i for i, dtype in zip(pixels, cells.dtypes, strict=True) if dtype.kind not in "iuf"]
    if worded:
        spelt = cells[worded].astype(str).replace(re.escape(table.decimal), ".", regex=True)
        cells = cells.copy()
        cells[worded] = spelt.apply(pd.to_numeric, errors="coerce")
    values = cells.to_numpy(np.float32)
    if len(faults := np.argwhere(~np.isfinite(values))):
        row, column = rows.index[faults[0, 0]], pixels[faults[0, 1]]
        cell = rows.loc[row, column]
        found = "is empty" if pd.isna(cell) else f"holds {str(cell)[:40]!r}"
        raise StudyError(
            f"{path}: line {table.skipped + row + 1}, column {column + 1} {found}, "
            "and should hold a pixel's value"
        )
    if len(long := rows.index[rows[table.width].notna()]):
        raise StudyError(f"{path}: line {table.skipped + long[0] + 1} has too many columns")
    small = values.clip(0, 255).astype(np.uint8)
    return small if (small == values).all() else values
