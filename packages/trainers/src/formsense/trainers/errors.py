"""The package's errors, and how a command reports them."""

from collections.abc import Iterable

DIVERGED = "Training diverged"  # how the message of that error starts
OUT_OF_MEMORY = "Memory ran out. Try a smaller batch_size or model, shorter sentences, or fewer workers."
_NO_MEMORY = (
    *("out of memory", "can't allocate memory", "ALLOC_FAILED", "bad_alloc"),
    *("not enough memory", "bad allocation"),  # on Windows, and the first on ARM Linux too
)


class TrainerError(ValueError):
    """Something that the user can put right. The message says what."""


class Diverged(TrainerError):
    """The loss stopped being a finite number, or ended far above where it began."""


class Damaged(TrainerError):
    """A file that formsense wrote is missing or cannot be read."""


class Busy(TrainerError):
    """Another process is at work on the same folder."""


class NoSuchPart(TrainerError):
    """A model of the user's own has no embeddings, or no layers, that can be read."""


class Untrusted(TrainerError):
    """Opening a run would run its author's code, which the caller has not allowed."""


def some(names: Iterable[object], most: int = 40) -> str:
    """For a message: the first few different ones, and how many more there are."""
    shown = list(dict.fromkeys(map(str, names)))
    more = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + more


def is_out_of_memory(error: BaseException) -> bool:
    """torch has a class for this on a GPU only, so its other errors are known by their words."""
    return isinstance(error, MemoryError) or any(each in str(error) for each in _NO_MEMORY)
