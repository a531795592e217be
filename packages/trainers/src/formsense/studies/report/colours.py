"""One colour for each condition or group, through all the figures of a page."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# Okabe and Ito's, and then three of Paul Tol's. Dashes and markers tell lines apart too.
COLOURS = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#56B4E9",
    "#000000",
    "#882255",
    "#999933",
    "#332288",
)
GREY = "#666666"
# These stand for no one condition, and so take no colour from those.
_FIXED = dict.fromkeys(
    ("", "model", "the model", "trained model", "all", "test", "validation", "finished"), COLOURS[0]
)
_FIXED["still learning"] = COLOURS[1]
_given: ContextVar[dict[str, str]] = ContextVar("colours")


@contextmanager
def one_page() -> Iterator[None]:
    token = _given.set({})
    try:
        yield
    finally:
        _given.reset(token)


def colours(labels: Iterable[str]) -> dict[str, str]:
    """For the lines of one figure. A new label gets the least used colour that no other line there has."""
    given = _given.get({})
    found = {label: _FIXED.get(label) or given.get(label, "") for label in labels}
    for label in [label for label, colour in found.items() if not colour]:
        used = Counter(given.values())
        found[label] = given[label] = min(COLOURS, key=lambda each: (each in found.values(), used[each]))
    return found
