"""The size of an image: one number for a square, or else its height and width."""

from collections.abc import Sequence

Size = int | tuple[int, int]


def sides(size: int | Sequence[int]) -> tuple[int, int]:
    """The height and the width."""
    return (size, size) if isinstance(size, int) else (size[0], size[1])


def as_size(size: int | Sequence[int]) -> Size:
    height, width = sides(size)
    return height if height == width else (height, width)
