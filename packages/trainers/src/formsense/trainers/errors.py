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
def dataset_errors(source: object, missing: str) -> Iterator[None]:
    """Say why `datasets` could not load `source`, in a message that opens with `missing`."""
    from datasets.exceptions import DatasetsError

    try:
        yield
    except TrainerError:
        raise
    except StopIteration:  # how `datasets` ends on a JSON file without rows
        raise TrainerError(f"{missing} at {source}: its file is empty.") from None
    except (ValueError, OSError, DatasetsError) as error:
        raise TrainerError(f"{missing} that can be read at {source}: {error.__cause__ or error}") from None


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
