"""The one error that users are meant to read."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


class StudyError(ValueError):
    """Bad input or a failed run, with a message that names the cause."""


@contextmanager
def one_line_errors() -> Iterator[None]:
    """End the program with a line, not a traceback, for faults that are not the code's."""
    try:
        yield
    except (StudyError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
