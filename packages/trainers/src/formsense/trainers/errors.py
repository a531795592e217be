"""The package's errors, and how a command reports them."""

from collections.abc import Iterator
from contextlib import contextmanager

OUT_OF_MEMORY = "Memory ran out. Try a smaller batch_size or model, shorter sentences, or fewer workers."


class TrainerError(ValueError):
    """Something that the user can put right. The message says what."""


class Diverged(TrainerError):
    """The loss stopped being a finite number."""


class Damaged(TrainerError):
    """A file that formsense wrote is missing or cannot be read."""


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
    except RuntimeError as error:
        if "scripts are no longer supported" not in str(error):
            raise
        raise TrainerError(
            f"{source} is a dataset made by a Python script, which `datasets` no longer runs. Use a copy of "
            "it in Parquet, CSV or JSON Lines files."
        ) from None
    except (ValueError, OSError, DatasetsError) as error:
        raise TrainerError(f"{missing} that can be read at {source}: {error.__cause__ or error}") from None


def is_out_of_memory(error: BaseException) -> bool:
    """torch has a class for this on a GPU only, so its other errors are known by their words."""
    words = "out of memory", "can't allocate memory", "ALLOC_FAILED", "bad_alloc"
    return isinstance(error, MemoryError) or any(each in str(error) for each in words)
