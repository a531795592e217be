"""What a user's metric gets, and how it says which way is better."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, NamedTuple, Protocol, TypeVar

from formsense.trainers.errors import TrainerError

from .metric import Direction

END = "<eos>"
F = TypeVar("F", bound=Callable[..., Any])


class Answers(Protocol):
    def output(self, index: int) -> list[str]: ...

    def surprisals(self, index: int) -> list[float]: ...

    def predictions(self, index: int) -> list[dict[str, float]]: ...

    def choice(self, index: int) -> float | None: ...


def target_of(row: Mapping[str, Any]) -> str:
    return row["target"] if "target" in row else row["text"]


class Item:
    """One row of a test set, with what a model or a baseline made of it. Tokens come as lists of strings.

    - `row`: the row as a dict, with its `groups` and whatever else the generator gave.
    - `answers`, `index`: where its `output`, `surprisals` and `predictions` come from.

    `source` and `target` are the row's. A row of plain text has an empty source, and its text for a target.
    `output` is what was written after the source. `surprisals` has a number of bits for each token of the
    target, and one more for its end. `predictions` has a dict for each of those places, with the
    probability of every token there, and of the end as "<eos>".
    """

    def __init__(self, row: dict[str, Any], answers: Answers, index: int) -> None:
        self.row = row
        self.source: list[str] = row.get("source", "").split()
        self.target: list[str] = target_of(row).split()
        self._answers = answers
        self._index = index

    @property
    def output(self) -> list[str]:
        return self._answers.output(self._index)

    @property
    def surprisals(self) -> list[float]:
        return self._answers.surprisals(self._index)

    @cached_property
    def predictions(self) -> list[dict[str, float]]:
        return self._answers.predictions(self._index)

    @property
    def choice(self) -> float | None:
        # 1 if the target is likelier than the row's other candidates, and a share of that in a tie.
        return self._answers.choice(self._index)


class About(NamedTuple):
    better: Direction | None = None
    chance: float | None = None


def metric(function: Any = None, *, better: Direction = "higher", chance: float | None = None) -> Any:
    """Marks a function from an `Item` to a number, a truth value, or None to leave the item out.

    To score several places in an item, it yields a group and a number for each, as in `("distance=3", True)`.
    The score of a set is then the mean of those groups' means.

    - `function`: that function, where this is used as plain `@metric`.
    - `better`: "higher", "lower", or "neither" for a number that only describes.
    - `chance`: what guessing scores. The model is then tested against that too.

    Returns the function, which can still be called as before.
    """
    if better not in ("higher", "lower", "neither"):
        raise TrainerError(f'better = {better!r}: it must be "higher", "lower" or "neither".')
    if isinstance(chance, bool) or not isinstance(chance, int | float | None):
        raise TrainerError(f"chance = {chance!r}: it must be a number.")
    if function is not None and not callable(function):
        raise TrainerError(f"Name the argument, as in @metric(better={function!r}).")

    def marked(own: F) -> F:
        own.formsense_metric = About(better, chance)  # type: ignore[attr-defined]
        return own

    return marked if function is None else marked(function)


def about(function: Callable[..., Any]) -> About:
    inner = getattr(function, "func", None)  # of a `functools.partial`
    return getattr(function, "formsense_metric", getattr(inner, "formsense_metric", About()))
