"""Which images are trained on and which are held out. No image is in both, or in either twice."""

import hashlib
from collections.abc import Iterable

import numpy as np

from diffusion.core.errors import StudyError
from diffusion.sources.collection import Collection

# A covariance of 64 features needs more images than that, and gains little beyond 10,000.
_FEWEST, _MOST_HELD_OUT = 100, 10_000


def choose_rows(
    found: Collection, held_out: str, keep_order: bool
) -> tuple[list[int], list[int], list[str]]:
    """The training rows, the held-out rows, and sentences on the choice.

    Rows are shuffled by a keyed hash of their pixels, so that neither names nor the kind of file
    matter, and the first few are not all of one class.
    """
    keys = [hashlib.sha256(b"split 0" + image.tobytes()).digest() for image in found.images]

    def shuffled(rows: Iterable[int]) -> list[int]:
        return sorted(rows, key=keys.__getitem__)

    parts, notes = _distinct_parts(found, keys)
    has = set(found.parts.tolist())
    if "train" not in has:
        raise StudyError("there is no training part; name one in data.splits, as in {val: train}")
    # A source with `train` and `val` alone has just that one part to be judged on.
    own = next((part for part in (held_out, "validation") if part in has), None)
    if own:
        train, held = parts["train"], parts[own]
        if not keep_order:
            train, held = shuffled(train), shuffled(held)
        for part, rows in (("train", train), (own, held)):
            if len(rows) < _FEWEST:
                raise StudyError(
                    f"the {part} part has {len(rows)} images of its own, and a meaningful score "
                    f"needs {_FEWEST}; add more, or set data.splits to {{}} to pool the parts"
                )
        choice = f"The held-out images are the source's {own} part."
    else:
        train = shuffled(parts["train"])
        if held_out == "validation" and "test" not in has:
            train, reserved = _split(train, len(keys))
            notes.append(f"Kept back for `held_out: test`, and not used: {len(reserved):,} images.")
        train, held = _split(train, len(keys))
        choice = "The held-out images were drawn at random"
        choice += " from the training part." if "test" in has else "."
    unused = [f"The {part} part is not used." for part in sorted(has - {"train", own})]
    return train, held, [choice, *unused, *notes]


def _distinct_parts(found: Collection, keys: list[bytes]) -> tuple[dict[str, list[int]], list[str]]:
    """Keep one copy of each image: in test if it is there, else in validation, else in train.

    Copies in two parts would leak held-out images, and copies within a part would skew it.
    """
    owners: dict[bytes, str] = {}
    parts: dict[str, list[int]] = {}
    repeats = leaks = 0
    for part in ("test", "validation", "train"):
        rows, parts[part] = np.flatnonzero(found.parts == part), []
        if found.labels is not None:  # Of copies whose labels differ, always the same one stays.
            rows = rows[found.labels[rows].argsort(kind="stable")]
        for row in rows.tolist():
            if keys[row] not in owners:
                owners[keys[row]] = part
                parts[part].append(row)
            elif owners[keys[row]] == part:
                repeats += 1
            else:
                leaks += 1
        parts[part].sort()
    notes = [f"Dropped: {repeats:,} repeats of an image, which is kept once."] if repeats else []
    if leaks:
        notes.append(f"Dropped: {leaks:,} images that the test or validation part also has.")
    return parts, notes


def _split(rows: list[int], total: int) -> tuple[list[int], list[int]]:
    """Hold out the first fifth."""
    if len(rows) < 2 * _FEWEST:
        raise StudyError(
            f"only {len(rows)} of {total:,} images differ and can be trained on: too few for a "
            f"meaningful score, which needs {2 * _FEWEST}"
        )
    cut = min(max(len(rows) // 5, _FEWEST), _MOST_HELD_OUT)
    return rows[cut:], rows[:cut]
