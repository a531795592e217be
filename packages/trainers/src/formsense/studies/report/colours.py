"""One colour for each condition or group, through all the figures of a page."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

# Okabe and Ito's, with three of Paul Tol's. Dashes and markers tell lines apart too.
COLOURS = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#000000",
    "#882255",
    "#999933",
    "#332288",
    "#56B4E9",
)
GREY = "#666666"
# Blue is for what stands for no one condition.
_FIXED = dict.fromkeys(
    ("", "model", "the model", "trained model", "all", "test", "validation", "finished"), COLOURS[0]
)
_FIXED["still learning"] = COLOURS[1]
_given: ContextVar[dict[Sequence[str], dict[str, str]]] = ContextVar("colours")


@contextmanager
def one_page() -> Iterator[None]:
    token = _given.set({})
    try:
        yield
    finally:
        _given.reset(token)


def _assigned(labels: Iterable[str], pool: Sequence[str], fixed: Mapping[str, str]) -> dict[str, str]:
    """A new label gets what is least used, out of what no other label of this figure has."""
    given = _given.get({}).setdefault(pool, {})
    found = {label: fixed.get(label) or given.get(label, "") for label in labels}
    for label in [label for label, own in found.items() if not own]:
        used = Counter(given.values())
        found[label] = given[label] = min(pool, key=lambda each: (each in found.values(), used[each]))
    return found


def colours(labels: Iterable[str]) -> dict[str, str]:
    """For the lines of one figure."""
    return _assigned(labels, COLOURS[1:], _FIXED)


def markers(baselines: Iterable[str]) -> dict[str, str]:
    """Baselines are all grey, and keep their shapes."""
    return _assigned(baselines, "Ds^vP*Xoph<>", {})
