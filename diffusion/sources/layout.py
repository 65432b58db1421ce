"""Which part and which class each piece belongs to, going by the names of its place."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, NoReturn

from diffusion.core.errors import StudyError
from diffusion.sources.collection import Piece
from diffusion.sources.names import SPARE_WORDS, listed, part_named, subject, words

_Place = tuple[str, ...]
_MOST_PARTS = 3


class Position(NamedTuple):
    part: str  # train, validation, test or skip.
    label: str  # "" if its place names no class.
    called: str  # The name that gave the part.


def arrange(pieces: Sequence[Piece], splits: Mapping[str, str] | None) -> list[Position]:
    found = _inferred_parts(pieces) if splits is None else _given_parts(pieces, splits)
    parts = [part for part, _ in found]
    instead = "validation" if "test" in parts else "test"
    parts = [instead if part == "eval" else part for part in parts]
    places = [_class_names(piece, used) for piece, (_, used) in zip(pieces, found, strict=True)]
    by_part = {
        part: _classes([place for place, its in zip(places, parts, strict=True) if its == part])
        for part in set(parts)
    }
    known = set(by_part.get("train", {}).values()) - {""}
    arranged = []
    for piece, part, place, (_, used) in zip(pieces, parts, places, found, strict=True):
        label = by_part[part][place]
        if part != "train":  # It may lie at another depth, or hold just one of the classes.
            label = next((name for name in place if name in known), label)
        arranged.append(Position(part, label, "" if used is None else _at(piece.place, used)))
    return arranged


def _class_names(piece: Piece, part_depth: int | None) -> _Place:
    """The names in a piece's place that could be its class, so not the name of its part."""
    names = list(piece.place[: piece.folders])
    # A file of one image is not a class. Numbered files are shards, so their numbers are dropped.
    if piece.count > 1 and len(piece.place) > piece.folders:
        names.append(" ".join(words(piece.place[piece.folders])))
    return tuple(name for depth, name in enumerate(names) if depth != part_depth)


def _classes(places: Sequence[_Place]) -> dict[_Place, str]:
    """Each place's class: its name at the first level that differs, and not as train1, train2."""
    for depth in range(max(map(len, places))):
        names = {_at(place, depth) for place in places} - {""}
        if len(names) > 1 and not all(part_named(name) and not subject(name) for name in names):
            return {place: _at(place, depth) for place in places}
        if names and not all(_at(place, depth) for place in places):
            break
    return dict.fromkeys(places, "")


def _at(place: _Place, depth: int) -> str:
    return place[depth] if depth < len(place) else ""


def _given_parts(
    pieces: Sequence[Piece], splits: Mapping[str, str]
) -> list[tuple[str, int | None]]:
    """Each piece's part, and the depth of the name that gave it."""
    names = sorted({name for piece in pieces for name in piece.place})
    if unknown := [name for name in splits if name not in names]:
        raise StudyError(f"data.splits: nothing is named {unknown[0]}; there are {listed(names)}")
    # Settling one odd folder must not turn `test` into training images.
    plain = {name: part_named(name) for name in names if splits and not subject(name)}

    def part_of(piece: Piece) -> tuple[str, int | None]:
        for parts in (splits, plain):
            for depth, name in enumerate(piece.place):
                if part := parts.get(name):
                    return part, depth
        return "train", None

    return [part_of(piece) for piece in pieces]


def _inferred_parts(pieces: Sequence[Piece]) -> list[tuple[str, int | None]]:
    depths = range(max(len(piece.place) for piece in pieces))
    for depth in depths:
        if parts := _parts_among(sorted({_at(piece.place, depth) for piece in pieces})):
            return [(parts[_at(piece.place, depth)], depth) for piece in pieces]
    for depth in depths:
        if len(names := {_at(piece.place, depth) for piece in pieces} - {""}) > 1:
            if _may_be_parts(pieces, depth, names):
                _refuse(sorted(names))
            break
    return [("train", None)] * len(pieces)


def _parts_among(names: Sequence[str]) -> dict[str, str] | None:
    """The part of each name of one level, if the level is a split. Loose images are named ""."""
    parts = {name: part for name in names if (part := part_named(name))}
    held_out = {name for name in parts if parts[name] != "train"}
    others = [name for name in names if name not in parts]
    if len(names) < 2 or not parts:
        return None
    if trained := {subject(name) for name in parts if name not in held_out}:
        rest = {name: "skip" for name in others if not name or SPARE_WORDS & set(words(name))}
    else:
        rest = {name: "train" for name in others if not subject(name)}
        trained = {subject(name) for name in parts}
    # `seg_test` goes with `seg_train`, but `test tube` does not go with `bullet train`.
    if len(rest) == len(others) and {subject(name) for name in held_out} <= {(), *trained}:
        return parts | rest if held_out or any(rest) else None
    if any(not subject(name) for name in held_out) or (held_out and len(others) <= len(parts)):
        _refuse([name for name in names if name])
    return None


def _may_be_parts(pieces: Sequence[Piece], depth: int, names: set[str]) -> bool:
    """Whether names that would be taken for classes could as well be a split."""
    here = [piece for piece in pieces if _at(piece.place, depth)]
    if any(depth > piece.folders for piece in here):
        return True  # Several arrays of one file.
    if len(names) > _MOST_PARTS or all(map(part_named, names)):
        return False
    if any(depth == piece.folders for piece in here):
        is_labelled = any(piece.labels is not None for piece in here)
        return len({subject(name) for name in names}) > 1 and (
            is_labelled or any(map(part_named, names))
        )
    inside = [
        {_at(p.place[: p.folders], depth + 1) for p in here if p.place[depth] == name} - {""}
        for name in names
    ]
    return len(set.intersection(*inside)) > 1


def _refuse(names: Sequence[str]) -> NoReturn:
    odd = next((name for name in reversed(names) if not part_named(name)), names[-1])
    raise StudyError(
        f"cannot tell whether {listed(names)} split the images into parts. Set data.splits: to "
        f"{{}} if they do not, or else give names their part (train, validation, test or skip), "
        f"as in {{{odd}: test}}"
    )
