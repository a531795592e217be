"""The corpus that starts from worlds, and says the least that tells targets from alternatives."""

import itertools
import math
import time
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from .config import LogicConfig
from .constraints import Row
from .errors import SOLVER_SECONDS, LogicError
from .minimal import DYNAMIC_WORLDS, Smallest
from .sampling import Sampler
from .solvers import Deadline

_COUNTING_SECONDS = 5  # past this, a shortage of sentences is left for the build itself to find


class _Situation(NamedTuple):
    smallest: Smallest
    targets: list[list[bool]]
    alternatives: list[list[bool]]


def informativity(sampler: Sampler) -> Row:
    config, symbols = sampler.config, sampler.symbols
    worlds = config.targets + config.alternatives
    variables = max(min(sampler.pool_size(), config.max_variables), (worlds - 1).bit_length())
    drawn = sampler.distinct(worlds, 1 << variables)
    smallest, targets, alternatives = _situation(
        variables, tuple(sorted(drawn[: config.targets])), tuple(sorted(drawn[config.targets :]))
    )
    template, size, depth, tallies = _sentence(smallest, int(sampler.random() * smallest.count))
    names = [symbols[at] for at in sampler.distinct(variables, len(symbols))]
    formula = template.format(*names)
    text = sampler.with_synonyms(formula, tallies[2])
    return text, formula, size, depth, True, names, targets, alternatives, *tallies


@lru_cache(maxsize=1 << 14)  # holds all 11,346 situations of the paper's settings
def _situation(variables: int, targets: tuple[int, ...], alternatives: tuple[int, ...]) -> _Situation:
    columns = [0] * variables
    for w, world in enumerate(targets + alternatives):
        for v in range(variables):
            columns[v] |= (world >> v & 1) << w
    # Names are drawn at random later, so reordering the variables changes nothing, and lets situations
    # that differ only in that order share their work.
    return _solved(tuple(sorted(columns)), len(targets), len(targets) + len(alternatives))


@lru_cache(maxsize=1 << 14)
def _solved(columns: tuple[int, ...], targets: int, worlds: int) -> _Situation:
    values = [[bool(column >> w & 1) for column in columns] for w in range(worlds)]
    smallest = Smallest(columns, (1 << targets) - 1, worlds, Deadline(SOLVER_SECONDS))
    return _Situation(smallest, values[:targets], values[targets:])


@lru_cache(maxsize=1 << 15)
def _sentence(smallest: Smallest, index: int) -> tuple[str, int, int, tuple[int, int, int, int]]:
    return _describe(smallest.sentence(index))


@lru_cache(maxsize=1 << 14)
def _describe(postfix: tuple[int | str, ...]) -> tuple[str, int, int, tuple[int, int, int, int]]:
    """A format string for the sentence, its size, its depth and its tallies."""
    stack: list[tuple[str, int]] = []
    for item in postfix:
        if isinstance(item, int):
            stack.append((f"{{{item}}}", 1))
        elif item == "~":
            operand, depth = stack.pop()
            stack.append((f"~ ( {operand} )", depth + 1))
        else:
            (right, right_depth), (left, left_depth) = stack.pop(), stack.pop()
            stack.append((f"( {left} {item} {right} )", max(left_depth, right_depth) + 1))
    leaves = [item for item in postfix if isinstance(item, int)]
    (template, depth), operators = stack[0], len(postfix) - len(leaves)
    return template, len(postfix), depth, (template.count(" ") + 1, len(leaves), operators, len(set(leaves)))


def check_feasible(config: LogicConfig) -> None:
    """Refuse settings that leave too few worlds, or too few distinct sentences."""
    worlds = config.targets + config.alternatives
    about = f"informativity with targets = {config.targets} and alternatives = {config.alternatives}"
    if worlds > DYNAMIC_WORLDS:
        raise LogicError(f"{about} has {worlds} worlds; the limit is {DYNAMIC_WORLDS}.")
    fewest, most = (worlds - 1).bit_length(), min(config.max_variables, config.symbols)
    if fewest > most:
        raise LogicError(f"{about} needs symbols and max_variables to be at least {fewest}.")

    needed = max(config.train_size + config.validation_size, config.test_size)
    end, possible = time.monotonic() + _COUNTING_SECONDS, 0
    patterns: set[tuple[int | str, ...]] = set()
    for postfix in _all_sentences(config, range(fewest, (most if config.poisson_lambda else fewest) + 1)):
        order = list(dict.fromkeys(item for item in postfix if isinstance(item, int)))
        pattern = tuple(order.index(item) if isinstance(item, int) else item for item in postfix)
        if pattern not in patterns:
            patterns.add(pattern)
            possible += math.perm(config.symbols, len(order))
        if possible >= needed or time.monotonic() > end:
            return
    raise LogicError(
        f"{about} allows only {possible:,} distinct sentences over {config.symbols:,} symbols, and the "
        f"splits need {needed:,}. Lower the sizes, or raise symbols, targets or alternatives."
    )


def _all_sentences(config: LogicConfig, variable_counts: range) -> Iterator[tuple[int | str, ...]]:
    for variables in variable_counts:
        for targets in itertools.combinations(range(1 << variables), config.targets):
            others = [world for world in range(1 << variables) if world not in targets]
            for alternatives in itertools.combinations(others, config.alternatives):
                smallest = _situation(variables, targets, alternatives).smallest
                yield from map(smallest.sentence, range(smallest.count))
