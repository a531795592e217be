"""The corpus that starts from worlds, and says the least that tells targets from alternatives."""

import itertools
import math
import time
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from typing import NamedTuple

import pyarrow as pa

from ..config import LogicConfig
from ..errors import SOLVER_SECONDS, LogicError
from ..language.connectives import Language
from ..language.formula import Formula, truth_table
from ..language.semantics import all_worlds
from ..language.smallest import DYNAMIC_WORLDS, Smallest
from ..language.solvers import Deadline, synthesise
from .constraint import Constraint, Judge, Stored
from .holdout import describe, held_out
from .sampling import Row, Sampler

_COUNTING_SECONDS = 5  # past this, a shortage of sentences is left for the build itself to find
_REDRAWS = 10_000  # of the worlds for one sentence
_PATIENCE = 2_000_000  # work on judging one changed sentence


class _Situation(NamedTuple):
    smallest: Smallest
    targets: list[list[bool]]
    alternatives: list[list[bool]]


def draw(sampler: Sampler) -> Row:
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


def _variable_counts(config: LogicConfig) -> range:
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
    return _solved(tuple(sorted(columns)), len(targets), len(targets) + len(alternatives), language)


@lru_cache(maxsize=1 << 14)
def _solved(columns: tuple[int, ...], targets: int, worlds: int, language: Language) -> _Situation | None:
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


def check(config: LogicConfig) -> None:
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
    for variables in _variable_counts(config):
        for targets in itertools.combinations(range(1 << variables), config.targets):
            others = [world for world in range(1 << variables) if world not in targets]
            for alternatives in itertools.combinations(others, config.alternatives):
                if situation := _situation(variables, targets, alternatives, language):
                    yield from map(situation.smallest.sentence, range(situation.smallest.count))
                else:
                    yield ()


def fault(stored: Stored) -> str | None:
    row, formula, _, solver, config, timeout = stored
    names, targets, alternatives = row["variables"], row["targets"], row["alternatives"]
    worlds = targets + alternatives
    if not len(set(names)) == len(names) <= config.max_variables or set(formula.variables) - set(names):
        return "the variables column does not fit text"
    if any(world is None or None in world or len(world) != len(names) for world in worlds):
        return "a world does not give each variable a value"
    if (len(targets), len(alternatives)) != (config.targets, config.alternatives):
        return "has the wrong number of targets or alternatives"
    if len(set(map(tuple, worlds))) != len(worlds):
        return "has the same world twice"
    for at, world in enumerate(worlds):
        if solver.satisfiable(zip(names, world, strict=True)) != (at < len(targets)):
            return "is false in a target world" if at < len(targets) else "is true in an alternative"
    # The order of the worlds and of the variables, and a repeated variable, change no sentence's size.
    columns = frozenset(zip(*sorted(targets), *sorted(alternatives), strict=True))
    smaller = _smaller_sentence(columns, len(targets), formula.size, config.language, timeout)
    return f"is not smallest: a sentence of size {len(smaller)} would do" if smaller else None


@lru_cache(maxsize=1 << 16)
def _smaller_sentence(
    columns: frozenset[tuple[bool, ...]], targets: int, size: int, language: Language, timeout: float
) -> tuple[str, ...] | None:
    tables = sorted(sum(value << w for w, value in enumerate(column)) for column in columns)
    return synthesise(tables, (1 << targets) - 1, len(min(columns)), size - 1, Deadline(timeout), language)


def breaks(formula: Formula, world: Mapping[str, int], judge: Judge) -> bool | None:
    """None if the search for worlds was given up, which takes far more worlds than the paper's four."""
    numbers = {name: str(number) for number, name in enumerate(formula.variables)}
    pattern = tuple(numbers.get(item, item) for item in formula.postfix)
    if pattern not in judge.memory:
        judge.memory[pattern] = _is_said(judge, pattern, len(numbers))
    return None if judge.memory[pattern] is None else not judge.memory[pattern]


def _is_said(judge: Judge, pattern: tuple[str, ...], own: int) -> bool | None:
    """Whether the sentence is a smallest one for any worlds that the generator can draw."""
    config, end = judge.config, judge.work + _PATIENCE
    # Further variables can only offer smaller sentences. They are of use just to keep worlds distinct.
    found = _has_worlds(judge, pattern, own, end)
    if not found:
        return found
    true = _table(pattern, own).bit_count()
    for variables in _variable_counts(config):
        copies = 1 << variables >> own
        if true * copies >= config.targets and ((1 << own) - true) * copies >= config.alternatives:
            found = variables == own or _has_worlds(judge, pattern, variables, end)
            if found is not False:
                return found
    return False


def _has_worlds(judge: Judge, pattern: tuple[str, ...], variables: int, end: int) -> bool | None:
    """Search for worlds that leave no smaller sentence. Adding worlds never brings a smaller one back.

    While a smaller sentence fits the worlds chosen so far, one of those where it differs must be added.
    """
    config, table = judge.config, _table(pattern, variables)
    items, tried = config.language.items, set()
    pending: list[tuple[tuple[int, ...], tuple[int, ...]]] = [((), ())]
    while pending:
        if judge.work > end:
            return None
        targets, alternatives = pending.pop()
        worlds = targets + alternatives
        judge.work += 20 + (1 << len(worlds)) + (1 << variables)
        columns = [sum((world >> v & 1) << w for w, world in enumerate(worlds)) for v in range(variables)]
        order = sorted(range(variables), key=columns.__getitem__)
        situation = _solved(tuple(sorted(columns)), len(targets), len(worlds), config.language)
        assert situation is not None  # the sentence itself fits
        rival = situation.smallest.sentence(0)
        if len(rival) == len(pattern):
            return True
        rival_items = tuple(str(order[i]) if isinstance(i, int) else items[i] for i in rival)
        differing = table ^ _table(rival_items, variables)
        for world in (w for w in range(1 << variables) if differing >> w & 1):
            if table >> world & 1:
                more = tuple(sorted((*targets, world))), alternatives
            else:
                more = targets, tuple(sorted((*alternatives, world)))
            if len(more[0]) <= config.targets and len(more[1]) <= config.alternatives and more not in tried:
                tried.add(more)
                pending.append(more)
    return False


def _table(pattern: tuple[str, ...], variables: int) -> int:
    columns, everywhere = all_worlds(variables)
    return truth_table(pattern, {str(v): column for v, column in enumerate(columns)}, everywhere)


_WORLDS = pa.list_(pa.list_(pa.bool_()))
INFORMATIVITY = Constraint(
    "informativity",
    "Smallest sentences that hold in all target worlds and in no alternative. None repeats.",
    draw,
    fault,
    breaks,
    columns={
        "variables": (pa.list_(pa.string()), "the symbols that the worlds give values to."),
        "targets": (_WORLDS, "worlds where the sentence is true, one value for each of `variables`."),
        "alternatives": (_WORLDS, "worlds where it is false."),
    },
    when_broken="A bad sentence is not a smallest one for any choice of worlds.",
    check=check,
    unused=("gamma", "max_depth", "redraws"),
    distinct=True,
    from_worlds=True,
    paper=(10.92, 2.83, 2.70, 2.20),
)
