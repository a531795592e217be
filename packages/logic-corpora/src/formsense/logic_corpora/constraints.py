"""The three corpora that start from a random shape: syntactic, truthfulness and grounding."""

from collections.abc import Sequence
from math import floor
from typing import Any

from .errors import SOLVER_SECONDS, LogicError
from .formula import ARITY, apply
from .grammar import SEPARATOR
from .sampling import LEAF, Sampler, Shape
from .semantics import TABLE_VARIABLES, all_worlds
from .solvers import Deadline, Sat

# The columns of `storage.schema`, then the tallies of `storage.tallies`.
Row = tuple[Any, ...]
_SHAPES = 1_000  # tries at one satisfiable sentence


def syntactic(sampler: Sampler) -> Row:
    shape = sampler.shape()
    leaves, variables = _leaves(sampler, shape, sampler.pool_size())
    return _row(sampler, shape, leaves, variables, bool(_models(shape, leaves, variables)))


def truthfulness(sampler: Sampler) -> Row:
    shape, leaves, variables, _ = _satisfiable_sentence(sampler)
    return _row(sampler, shape, leaves, variables, True)


def grounding(sampler: Sampler) -> Row:
    shape, leaves, variables, models = _satisfiable_sentence(sampler)
    if variables <= TABLE_VARIABLES:
        world = _one_bit(sampler, models)
    else:
        world = _model_by_rejection(sampler, shape, leaves, variables)
    names = _names(sampler, variables)
    assignment = [(names[v], bool(world >> v & 1)) for v in sampler.distinct(variables, variables)]
    formula, size = shape.template % tuple([names[v] for v in leaves]), len(shape.postfix)
    values = " ".join([f"{name} T" if value else f"{name} F" for name, value in assignment])
    text = f"{sampler.with_synonyms(formula, size - shape.leaves)} {SEPARATOR} {values}"
    # The paper's counts of tokens and symbols include the assignment.
    tallies = text.count(" ") + 1, shape.leaves + variables, size - shape.leaves, variables
    return text, formula, size, shape.depth, True, assignment, *tallies


def _row(sampler: Sampler, shape: Shape, leaves: list[int], variables: int, satisfiable: bool) -> Row:
    names, size = _names(sampler, variables), len(shape.postfix)
    formula, operators = shape.template % tuple([names[v] for v in leaves]), size - shape.leaves
    text = sampler.with_synonyms(formula, operators)
    return (
        text,
        formula,
        size,
        shape.depth,
        satisfiable,
        size + 2 * operators,
        len(leaves),
        operators,
        variables,
    )


def _names(sampler: Sampler, variables: int) -> list[str]:
    """Only the members of the pool that a leaf took need a name."""
    symbols = sampler.symbols
    return [symbols[at] for at in sampler.distinct(variables, len(symbols))]


def _leaves(sampler: Sampler, shape: Shape, pool: int) -> tuple[list[int], int]:
    """Each leaf's variable, numbered by first occurrence, and the number of variables."""
    random = sampler.random
    numbers: dict[int, int] = {}
    leaves = [numbers.setdefault(floor(random() * pool), len(numbers)) for _ in range(shape.leaves)]
    return leaves, len(numbers)


def _satisfiable_sentence(sampler: Sampler) -> tuple[Shape, list[int], int, int]:
    for _ in range(_SHAPES):
        shape, pool = sampler.shape(), sampler.pool_size()
        for _ in range(1 + sampler.config.redraws):
            leaves, variables = _leaves(sampler, shape, pool)
            if models := _models(shape, leaves, variables):
                return shape, leaves, variables, models
    raise LogicError(
        f"{_SHAPES:,} shapes in a row gave no satisfiable sentence. Lower gamma, or change the connectives."
    )


def _models(shape: Shape, leaves: list[int], variables: int) -> int:
    """The truth table or, with too many variables for one, just 1 if satisfiable and 0 if not."""
    if variables <= TABLE_VARIABLES:
        return _table(shape, leaves, *all_worlds(variables))
    leaf = iter(leaves)
    postfix = [str(next(leaf)) if node is LEAF else node for node in shape.postfix]
    with Sat(postfix, Deadline(SOLVER_SECONDS)) as solver:
        return solver.satisfiable()


def _table(shape: Shape, leaves: list[int], columns: Sequence[int], everywhere: int) -> int:
    leaf, stack = iter(leaves), []
    for node in shape.postfix:
        if node is LEAF:
            stack.append(columns[next(leaf)])
        elif node == "~":
            stack[-1] ^= everywhere
        elif node == "&":
            stack.append(stack.pop() & stack.pop())
        elif node == "|":
            stack.append(stack.pop() | stack.pop())
        else:
            stack[-ARITY[node] :] = [apply(node[1:-1], stack[-ARITY[node] :], everywhere)]
    return stack[0]


def _one_bit(sampler: Sampler, bits: int) -> int:
    """The position of a uniformly chosen set bit."""
    for _ in range(int(sampler.random() * bits.bit_count())):
        bits &= bits - 1
    return (bits & -bits).bit_length() - 1


def _model_by_rejection(sampler: Sampler, shape: Shape, leaves: list[int], variables: int) -> int:
    """A uniformly drawn model, which a SAT solver's is not. Each round tries 53 random worlds at once."""
    for _ in range(200_000):
        columns = [int(sampler.random() * 2**53) for _ in range(variables)]
        if table := _table(shape, leaves, columns, 2**53 - 1):
            world = _one_bit(sampler, table)
            return sum((column >> world & 1) << v for v, column in enumerate(columns))
    raise LogicError(
        f"grounding: a sentence with {variables} symbols is true in too few worlds to draw one uniformly. "
        "Lower poisson_lambda, gamma or max_depth."
    )
