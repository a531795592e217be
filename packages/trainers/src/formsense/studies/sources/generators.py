"""Runs a user's generator, and says where a malformed row came from."""

import inspect
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sized
from functools import partial
from typing import Any, TypeVar

import numpy as np

from formsense.trainers.errors import TrainerError

from .order import in_fair_order, is_endless
from .stalls import noting_stalls
from .users_code import Loaded, is_beside, loaded, shown, users_errors, users_line

T = TypeVar("T")


class Malformed(Exception):
    """Says what is wrong with a row. `generated` adds where the row came from."""


def generated(
    spec: str,
    seed: Any,
    arguments: Mapping[str, Any],
    read: Callable[[Any], T],
    needed: int,
    *,
    pairs: bool = False,
    table: str = "corpus",
) -> Generator[T, None, None]:
    """Each row of FILE.py:FUNCTION, through `read`, and shuffled if they come to an end.

    One of `pairs` gets only the arguments that it names. `table` is where the study file has them.
    """
    with loaded(spec, "pairs" if pairs else "rows") as own:
        signature = inspect.signature(own.function)
        rng = np.random.default_rng(seed)
        if pairs and not any(each.kind == each.VAR_KEYWORD for each in signature.parameters.values()):
            arguments = {key: value for key, value in arguments.items() if key in signature.parameters}
        try:
            signature.bind(rng, **arguments)
        except TypeError as error:
            call = ", ".join(["rng", *(f"{key}={value!r}" for key, value in arguments.items())])
            raise TrainerError(
                f"{own.place}: {own.name} cannot be called as {own.name}({call}): {error}. After rng, its "
                f"arguments come from [{table}.arguments]."
            ) from None
        with noting_stalls(shown(spec), partial(users_line, own.path)) as alive:
            unused = rng.bit_generator.state
            with users_errors(own.path):
                rows = own.function(rng, **arguments)
            if not isinstance(rows, Iterable) or isinstance(rows, str | Mapping):
                raise TrainerError(
                    f"{own.place}: {own.name} returned {rows!r:.80}. It must yield its rows, one by one."
                )
            checked = _checked(iter(rows), read, own, alive)
            if isinstance(rows, Sized):
                needed = max(needed, len(rows))
            elif own.is_endless or is_endless(own.function, partial(is_beside, own.path)):
                yield from checked
                return
            yield from in_fair_order(
                checked, needed, seed, shown(spec), lambda: rng.bit_generator.state != unused
            )


def _checked(
    source: Iterator[Any], read: Callable[[Any], T], own: Loaded, alive: Callable[[], None]
) -> Iterator[T]:
    with users_errors(own.path):
        for number, row in enumerate(source, 1):
            alive()
            try:
                checked = read(row)
            except Malformed as error:
                where = _yielded_at(source) or own.place
                raise TrainerError(f"{where}: row {number:,} is {row!r:.200}. {error}") from None
            yield checked


def _yielded_at(source: Any) -> str:
    while inspect.isgenerator(getattr(source, "gi_yieldfrom", None)):
        source = source.gi_yieldfrom
    frame = getattr(source, "gi_frame", None)
    return f"{frame.f_code.co_filename}, line {frame.f_lineno}" if frame else ""
