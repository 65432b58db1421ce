"""Parquet files as Hugging Face stores image sets: a column of encoded files, and labels."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from diffusion.core.errors import StudyError
from diffusion.sources.collection import NoImages, PicturePiece, Texts, as_labels, check_limits
from diffusion.sources.names import IMAGE_WORDS, LABEL_WORDS, SPLIT_WORDS, listed, words
from diffusion.sources.pictures import opened
from diffusion.sources.sizes import DEFAULT_FILE_SIZE, LARGEST_KEPT_SIDE
from diffusion.sources.stored_arrays import Array, naming_damage


def parquet_pieces(path: Path, notes: list[str]) -> list[PicturePiece]:
    with naming_damage(path, pa.ArrowException), _open(path) as file:
        schema, count = file.schema_arrow, file.metadata.num_rows
        encoded = [field.name for field in schema if _holds_files(field.type)]
        if not encoded or not count:
            raise NoImages(
                f"{path} needs a column of image files, as Hugging Face stores them; it has "
                f"{count:,} rows of {listed(schema.names)}"
            )
        check_limits(count, 1)
        column = next((name for name in encoded if name.lower() in IMAGE_WORDS), encoded[0])
        if len(encoded) > 1:
            notes.append(f"Of the columns {listed(encoded)}, the images are those of {column}.")
        labels = _labels(file, notes)
        split = next((name for name in schema.names if name.lower() in SPLIT_WORDS), None)
        parts = as_labels(_column(file, split)) if split else np.full(count, "")
    with opened(*next(_pictures(path, column, np.ones(count, bool)))) as first:
        is_small = 8 <= first.width == first.height <= LARGEST_KEPT_SIDE
    return [
        PicturePiece(
            path=path,
            place=(str(part),),
            count=int((parts == part).sum()),
            side=first.width if is_small else DEFAULT_FILE_SIZE,
            labels=None if labels is None else labels[parts == part],
            pictures=partial(_pictures, path, column, parts == part),
        )
        for part in np.unique(parts)
    ]


def _open(path: Path) -> Any:
    # Without a buffer size, a whole row group of photographs is held at once.
    return pq.ParquetFile(
        path, buffer_size=2**20, pre_buffer=False, page_checksum_verification=True
    )


def _holds_files(kind: Any) -> bool:
    if pa.types.is_struct(kind):
        return bool(kind.get_field_index("bytes") >= 0)
    return bool(pa.types.is_binary(kind) or pa.types.is_large_binary(kind))


def _column(file: Any, name: str) -> Array:
    values = file.read([name], use_threads=False)[name].to_pylist()
    return np.array(["" if value is None else str(value) for value in values])


def _labels(file: Any, notes: list[str]) -> Texts | None:
    described = json.loads((file.schema_arrow.metadata or {}).get(b"huggingface", "{}"))
    features = described.get("info", {}).get("features", {})
    names = {
        column: feature["names"]
        for column, feature in features.items()
        if isinstance(feature, dict) and "names" in feature
    }
    columns = [
        field.name
        for field in file.schema_arrow
        if not pa.types.is_nested(field.type)
        and (field.name in names or LABEL_WORDS & set(words(field.name)))
    ]
    if not columns:
        return None
    column = next((name for name in columns if name.lower() in LABEL_WORDS), columns[0])
    if len(columns) > 1:
        notes.append(f"Of the columns {listed(columns)}, the labels are those of {column}.")
    # Hugging Face writes -1 for a label that is withheld.
    known = {str(index): name for index, name in enumerate(names.get(column, []))}
    known |= {"-1": ""} if known else {}
    return np.array([known.get(label, label) for label in _column(file, column).tolist()])


def _pictures(path: Path, column: str, wanted: Array) -> Iterator[tuple[str, bytes]]:
    with naming_damage(path, pa.ArrowException), _open(path) as file:
        batches = file.iter_batches(64, columns=[column], use_threads=False)
        cells = (cell for batch in batches for cell in batch[column].to_pylist())
        for row, cell in enumerate(cells):
            if wanted[row]:
                content = cell["bytes"] if isinstance(cell, dict) else cell
                if content is None:
                    raise StudyError(f"{path}: row {row} holds no image, or only the path of one")
                yield f"{path}, row {row}", content
