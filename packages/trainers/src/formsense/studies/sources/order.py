"""A generator may list its rows in order. Dealt as they come, train and test would be two languages."""

import ast
import inspect
import linecache
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from random import Random
from typing import Any, TypeVar

from formsense.trainers.errors import TrainerError

T = TypeVar("T")
READ_AHEAD = 200_000  # how many rows past those that are needed are drawn, to see whether they end
_BY_CHANCE = 1e-6  # the risk of taking a fair sample for rows in order
_AT_RANDOM = "Draw each row at random with `rng`, inside `while True:`."


def is_endless(generator: Any, is_users: Callable[[str], bool]) -> bool:
    """Whether it, or a function of the user's that it uses, yields in `while True` or a loop like it.

    Drawing cannot show this safely: one that never repeats a row would hang once it had given them all.
    """
    waiting = [generator]
    seen = set()
    while waiting:
        function = waiting.pop()
        function = function.func if isinstance(function, partial) else function
        if not inspect.isfunction(function) or function in seen:
            continue
        seen.add(function)
        file = function.__code__.co_filename
        if not is_users(file):
            continue
        if function.__name__ == "<lambda>":
            known = inspect.getclosurevars(function)
            waiting += [*known.nonlocals.values(), *known.globals.values()]
            continue
        linecache.checkcache(file)  # which also has the cells of a notebook
        tree = ast.walk(ast.parse("".join(linecache.getlines(file))))
        bodies = [node for node in tree if getattr(node, "name", None) == function.__name__]
        for node in (node for body in bodies for node in ast.walk(body)):
            if _yields_for_ever(node):
                return True
            waiting.append(_meaning(node, function.__globals__))
    return False


def _meaning(node: ast.AST, names: dict[str, Any]) -> Any:
    """What `draw` or `helpers.draw` stands for."""
    if isinstance(node, ast.Attribute) and inspect.ismodule(module := _meaning(node.value, names)):
        return vars(module).get(node.attr)
    return names.get(node.id) if isinstance(node, ast.Name) else None


def _yields_for_ever(node: ast.AST) -> bool:
    if isinstance(node, ast.While):
        endless = isinstance(node.test, ast.Constant)
    elif isinstance(node, ast.For) and isinstance(node.iter, ast.Call):
        endless = ast.unparse(node.iter.func).removeprefix("itertools.") in ("count", "cycle")
    else:
        return False
    yields = any(isinstance(each, ast.Yield | ast.YieldFrom) for each in ast.walk(node))
    return endless and yields and not _can_leave(node)


def _can_leave(node: ast.AST, nested: bool = False) -> bool:
    """By a `return`, or by a `break` that is not that of a loop within it."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Return) or (isinstance(child, ast.Break) and not nested):
            return True
        is_loop = isinstance(child, ast.While | ast.For)
        if not isinstance(child, ast.FunctionDef) and _can_leave(child, nested or is_loop):
            return True
    return False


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


def check_mixed(
    generator: str, groups: dict[str, Counter[str]], lengths: dict[str, Counter[int]], fair: bool
) -> None:
    """Refuse a kind of row that validation or test has too often for train to lack it by chance.

    Sets that are not `fair` samples are expected to have longer rows.
    """
    trained = lengths["train"]
    shortest = min(trained)
    longest = max(trained)
    for split in ("validation", "test"):
        new = {
            f"in the group {label!r}": count
            for label, count in groups[split].items()
            if label not in groups["train"]
        }
        if fair:
            new[f"over {longest} tokens long"] = sum(
                n for size, n in lengths[split].items() if size > longest
            )
            new[f"under {shortest} tokens long"] = sum(
                n for size, n in lengths[split].items() if size < shortest
            )
        share = lengths[split].total() / (lengths[split].total() + trained.total())
        for kind, count in new.items():
            if (len(groups[split]) + 2) * share**count < _BY_CHANCE:
                raise TrainerError(
                    f"{generator}: {count:,} rows of {split} are {kind}, and no row of train is, so the "
                    f"rows seem to come in order. {_AT_RANDOM} To keep a kind of row from training on "
                    "purpose, give it a group and name that in hold_out."
                )
