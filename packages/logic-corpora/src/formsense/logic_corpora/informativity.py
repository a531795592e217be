"""The corpus that starts from worlds, and says the least that tells targets from alternatives."""

import itertools
import math
import time
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from .config import LogicConfig
from .constraints import Row
from .errors import SOLVER_SECONDS, LogicError
from .holdout import describe, held_out
from .language import Language
from .minimal import DYNAMIC_WORLDS, Smallest
from .sampling import Sampler
from .solvers import Deadline

_COUNTING_SECONDS = 5  # past this, a shortage of sentences is left for the build itself to find
_REDRAWS = 10_000  # of the worlds for one sentence


class _Situation(NamedTuple):
    smallest: Smallest
    targets: list[list[bool]]
    alternatives: list[list[bool]]


def informativity(sampler: Sampler) -> Row:
    config, symbols = sampler.config, sampler.symbols
    worlds = config.targets + config.alternatives
    redrawn = 0
    while True:
        variables = max(min(sampler.pool_size(), config.max_variables), (worlds - 1).bit_length())
        drawn = sampler.distinct(worlds, 1 << variables)
        true, false = tuple(sorted(drawn[: config.targets])), tuple(sorted(drawn[config.targets :]))
        if situation := _situation(variables, true, false, sampler.language):
            break
        if (redrawn := redrawn + 1) == _REDRAWS:
            raise _inseparable(config, f"any of {_REDRAWS:,} sets of worlds drawn in a row")
    smallest, targets, alternatives = situation
    template, size, depth, tallies = _sentence(smallest, int(sampler.random() * smallest.count))
    names = [symbols[at] for at in sampler.distinct(variables, len(symbols))]
    formula = template.format(*names)
    text = sampler.with_synonyms(formula, tallies[2])
    return text, formula, size, depth, True, names, targets, alternatives, *tallies, redrawn


def variable_counts(config: LogicConfig) -> range:
    """How many variables a sentence's worlds can have."""
    fewest = (config.targets + config.alternatives - 1).bit_length()
    return range(fewest, (min(config.max_variables, config.symbols) if config.poisson_lambda else fewest) + 1)


def _inseparable(config: LogicConfig, worlds: str) -> LogicError:
    return LogicError(
        f"informativity: no sentence of {', '.join(config.language.by_name)} tells {config.targets} targets "
        f"from {config.alternatives} alternatives in {worlds}. Add a connective, or raise max_variables."
    )


@cache
def _spread(world: int) -> int:
    """Each variable's value, with room beside it for its values in the other worlds."""
    return sum((world >> v & 1) << DYNAMIC_WORLDS * v for v in range(world.bit_length()))


@lru_cache(maxsize=1 << 14)  # holds all 11,346 situations of the paper's settings
def _situation(
    variables: int, targets: tuple[int, ...], alternatives: tuple[int, ...], language: Language
) -> _Situation | None:
    table = 0
    for w, world in enumerate(targets + alternatives):
        table |= _spread(world) << w
    columns = [table >> DYNAMIC_WORLDS * v & (1 << DYNAMIC_WORLDS) - 1 for v in range(variables)]
    # Names are drawn at random later, so reordering the variables changes nothing, and lets situations
    # that differ only in that order share their work.
    return solved(tuple(sorted(columns)), len(targets), len(targets) + len(alternatives), language)


@lru_cache(maxsize=1 << 14)
def solved(columns: tuple[int, ...], targets: int, worlds: int, language: Language) -> _Situation | None:
    """None if the connectives cannot tell the first `targets` worlds from the rest."""
    values = [[bool(column >> w & 1) for column in columns] for w in range(worlds)]
    smallest = Smallest(columns, (1 << targets) - 1, worlds, Deadline(SOLVER_SECONDS), language)
    return _Situation(smallest, values[:targets], values[targets:]) if smallest.count else None


@lru_cache(maxsize=1 << 15)
def _sentence(smallest: Smallest, index: int) -> tuple[str, int, int, tuple[int, int, int, int]]:
    return _describe(smallest.sentence(index), smallest.language)


@lru_cache(maxsize=1 << 14)
def _describe(
    postfix: tuple[int | str, ...], language: Language
) -> tuple[str, int, int, tuple[int, int, int, int]]:
    """A format string for the sentence, its size, its depth and its tallies."""
    stack: list[tuple[str, int]] = []
    for item in postfix:
        if isinstance(item, int):
            stack.append((f"{{{item}}}", 1))
        elif language.by_sign[item].arity == 1:
            operand, depth = stack.pop()
            stack.append((f"{item} ( {operand} )", depth + 1))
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

    # By whether the sentences are held out. Without such a split, test may repeat the others.
    needed = {False: config.train_size + config.validation_size, True: config.test_size}
    if not config.holds_out:
        needed = {False: max(needed.values())}
    end, possible = time.monotonic() + _COUNTING_SECONDS, dict.fromkeys(needed, 0)
    patterns: set[tuple[int | str, ...]] = set()
    for postfix in _all_sentences(config):
        order = list(dict.fromkeys(item for item in postfix if isinstance(item, int)))
        pattern = tuple(order.index(item) if isinstance(item, int) else item for item in postfix)
        if pattern and pattern not in patterns:
            patterns.add(pattern)
            template, _, depth, _ = _describe(pattern, config.language)
            possible[held_out(template, depth, config)] += math.perm(config.symbols, len(order))
        if all(possible[side] >= needed[side] for side in needed) or time.monotonic() > end:
            return
    if not patterns:
        raise _inseparable(config, "any worlds")
    side = next(side for side in needed if possible[side] < needed[side])
    kind = f" {'that' if side else 'besides those that'} {describe(config)}" if config.holds_out else ""
    raise LogicError(
        f"{about} allows only {possible[side]:,} distinct sentences over {config.symbols:,} symbols{kind}, "
        f"and the splits need {needed[side]:,}. Lower the sizes, or raise symbols, targets or alternatives."
    )


def _all_sentences(config: LogicConfig) -> Iterator[tuple[int | str, ...]]:
    """With an empty one for worlds that have none, so that the caller can look at the clock."""
    language = config.language
    for variables in variable_counts(config):
        for targets in itertools.combinations(range(1 << variables), config.targets):
            others = [world for world in range(1 << variables) if world not in targets]
            for alternatives in itertools.combinations(others, config.alternatives):
                if situation := _situation(variables, targets, alternatives, language):
                    yield from map(situation.smallest.sentence, range(situation.smallest.count))
                else:
                    yield ()
