"""A generator may list its rows in order. Dealt as they come, train and test would be two languages."""

import ast
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from random import Random
from typing import Any, TypeVar

from formsense.trainers.errors import TrainerError

T = TypeVar("T")
READ_AHEAD = 200_000  # how many rows past those that are needed are drawn, to see whether they end
_BY_CHANCE = 1e-6  # the risk of taking a fair sample for rows in order
_AT_RANDOM = "Draw each row at random with `rng`, inside `while True:`."


def is_endless(path: Path, function: str) -> bool:
    """Whether it, or a function of its file that it uses, yields in `while True` or a loop like it.

    Drawing cannot show this safely: one that never repeats a row would hang once it had given them all.
    """
    tree = ast.parse(path.read_bytes())
    functions = {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef)}
    waiting = [function]
    while waiting:
        if body := functions.pop(waiting.pop(), None):
            nodes = list(ast.walk(body))
            if any(map(_yields_for_ever, nodes)):
                return True
            waiting += [node.id for node in nodes if isinstance(node, ast.Name)]
    return False


def _yields_for_ever(node: ast.AST) -> bool:
    if isinstance(node, ast.While):
        endless = isinstance(node.test, ast.Constant)
    elif isinstance(node, ast.For) and isinstance(node.iter, ast.Call):
        endless = ast.unparse(node.iter.func).removeprefix("itertools.") in ("count", "cycle")
    else:
        return False
    return endless and any(isinstance(each, ast.Yield | ast.YieldFrom) for each in ast.walk(node))


def in_fair_order(
    rows: Iterator[T], needed: int, seed: Any, generator: str, is_random: Callable[[], bool]
) -> Iterator[T]:
    """Shuffled if they end, and otherwise as they come."""
    first = list(islice(rows, needed + READ_AHEAD))
    if len(first) < needed + READ_AHEAD:
        Random(f"order {seed}").shuffle(first)
    elif not is_random():
        raise TrainerError(
            f"{generator} makes no use of `rng`, so its rows come in a fixed order, and it has over "
            f"{len(first):,} of them, which are too many to shuffle. {_AT_RANDOM}"
        )
    yield from first
    yield from rows


def check_mixed(generator: str, groups: dict[str, Counter[str]], rows: Counter[str]) -> None:
    """Refuse a group that validation or test has too often for train to lack it by chance."""
    for split in ("validation", "test"):
        share = rows[split] / (rows[split] + rows["train"])
        for label, count in groups[split].items():
            if label not in groups["train"] and len(groups[split]) * share**count < _BY_CHANCE:
                raise TrainerError(
                    f"{generator}: {count:,} rows of {split} are in the group {label!r}, and no row of train "
                    f"is, so the rows seem to come in order. {_AT_RANDOM} To keep a group from training on "
                    "purpose, name it in hold_out."
                )
