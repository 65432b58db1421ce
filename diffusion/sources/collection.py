"""Images as a source gives them, before the split."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from diffusion.core.errors import StudyError
from diffusion.sources.archives import Images

MAX_IMAGES = 1_000_000
MAX_BYTES = 4 * 2**30


@dataclass(frozen=True)
class Collection:
    """The last `test_count` images are the source's own test set. Labels are numbers or names."""

    images: Images
    labels: NDArray[Any] | None = None
    test_count: int = 0


def check_limits(count: int, values_per_image: int) -> None:
    if count > MAX_IMAGES or count * values_per_image > MAX_BYTES:
        raise StudyError(
            f"{count:,} images of {values_per_image:,} values each are too many: the limits are "
            f"{MAX_IMAGES:,} images and {MAX_BYTES >> 30} GiB; use fewer or smaller images"
        )
