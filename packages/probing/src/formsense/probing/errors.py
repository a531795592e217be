"""The package's one error and one warning, and the wording that messages share."""

from collections.abc import Iterable
from typing import Any


class ProbingError(ValueError):
    """The input cannot be analysed as given. The message says why, and what would work."""


class TooFewSeedsWarning(UserWarning):
    """No outcome of this design could be significant, so a large p-value says nothing."""


def missing_extra(extra: str, purpose: str) -> ProbingError:
    return ProbingError(
        f"{purpose} needs the extra formsense-probing[{extra}]. "
        f'In a clone of formsense, run: pip install "./packages/probing[{extra}]"'
    )


def listed(names: Iterable[Any], most: int = 12) -> str:
    shown = [repr(name) for name in names if name != ""]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")
