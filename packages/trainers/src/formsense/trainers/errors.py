"""The package's errors, and how a command reports them."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager


class TrainerError(ValueError):
    """Something that the user can put right. The message says what."""


class Diverged(TrainerError):
    """The loss stopped being a finite number."""


class Busy(TrainerError):
    """Another process is at work on the same folder."""


@contextmanager
def exit_on_mistake() -> Iterator[None]:
    """End a command with one message and exit code 2 in place of a traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a terminal that has only ASCII
    try:
        yield
    except (TrainerError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        raise SystemExit(2) from None
