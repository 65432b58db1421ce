"""The one error that users are meant to read."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

OUT_OF_MEMORY = (
    "out of memory; lower train.batch_size, network.widths, data.size or sample.n, "
    "or raise compute.threads so that fewer runs share the machine"
)
# torch has no class of its own for this on the CPU or on MPS.
_FAILED_ALLOCATION = re.compile("out of memory|allocate memory|not enough memory|bad_alloc", re.I)


class StudyError(ValueError):
    """Bad input or a failed run, with a message that names the cause."""


@contextmanager
def one_line_errors() -> Iterator[None]:
    """End the program with a line, not a traceback, for faults that are not the code's."""
    try:
        yield
    except (StudyError, OSError) as error:
        sys.exit(f"error: {error}")
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and not _FAILED_ALLOCATION.search(str(error)):
            raise
        sys.exit(f"error: {OUT_OF_MEMORY}")
    except KeyboardInterrupt:
        sys.exit(130)
