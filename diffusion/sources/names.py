"""What people mean by the names that they give to folders, files, arrays and columns."""

import re
import unicodedata
from collections.abc import Iterable

# `eval` is the test part, unless there is one already.
_PART_WORDS = {
    "train": "train training trn trainval",
    "validation": "val valid validate validation dev",
    "test": "test testing tst t10k holdout heldout",
    "eval": "eval evaluate evaluation",
}
_PARTS = {word: part for part, words in _PART_WORDS.items() for word in words.split()}
IMAGE_WORDS = {"x", "image", "images", "img", "imgs", "data", "samples", "pixels"}
LABEL_WORDS = {"y", "label", "labels", "target", "targets", "class", "category", "digit"}
SPLIT_WORDS = {"split", "usage", "set", "subset", "partition"}
SPARE_WORDS = {"extra", "pred", "predict", "prediction", "unlabeled", "unlabelled", "unsupervised"}
_FILLERS = IMAGE_WORDS | {"set", "dataset", "split", "batch", "part", "of", "public", "private"}
_GLUED = re.compile(rf"(x|y)?({'|'.join(_PARTS)})(x|y|set|data|images|labels)?")


def words(name: str) -> list[str]:
    """`seg_train`, `trainX` and `xtest2` each have two. Numbers are not words."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    spaced = re.sub(r"(hold|held)[\W_]out", r"\1out", spaced)
    found: list[str] = []
    for word in re.findall(r"t10k|[^\W\d_]+", spaced):
        glued = _GLUED.fullmatch(word)
        found += filter(None, glued.groups()) if glued else [word]
    return found


def part_named(name: str) -> str | None:
    """train, validation, test or eval, if the name holds one such word."""
    parts = {_PARTS[word] for word in words(name) if word in _PARTS}
    if len(parts) > 1:
        return "train" if parts == {"train", "validation"} else None
    return next(iter(parts), None)


def subject(name: str) -> tuple[str, ...]:
    """The words that say more than "these are the training images"."""
    return tuple(word for word in words(name) if word not in _PARTS and word not in _FILLERS)


def as_text(name: str) -> str:
    """A file's name as valid Unicode. Bytes that are not UTF-8 are spelt out, as in caf\\xe9."""
    text = name.encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")
    return unicodedata.normalize("NFC", text)


def listed(names: Iterable[str], most: int = 6) -> str:
    names = [as_text(name) for name in names]
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
