"""Fills a random tree with symbols, for the constraints that start from one."""

from collections.abc import Sequence
from math import floor

from ..errors import SOLVER_SECONDS, LogicError
from ..language.formula import ARITY, apply
from ..language.semantics import TABLE_VARIABLES, all_worlds
from ..language.solvers import Deadline, Sat
from .sampling import LEAF, Row, Sampler, Shape

_SHAPES = 1_000  # tries at one satisfiable sentence


def plain_row(sampler: Sampler, shape: Shape, leaves: list[int], variables: int, satisfiable: bool) -> Row:
    names, size = names_for(sampler, variables), len(shape.postfix)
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


def names_for(sampler: Sampler, variables: int) -> list[str]:
    """Only the members of the pool that a leaf took need a name."""
    symbols = sampler.symbols
    return [symbols[at] for at in sampler.distinct(variables, len(symbols))]


def draw_leaves(sampler: Sampler, shape: Shape, pool: int) -> tuple[list[int], int]:
    """Each leaf's variable, numbered by first occurrence, and the number of variables."""
    random = sampler.random
    numbers: dict[int, int] = {}
    leaves = [numbers.setdefault(floor(random() * pool), len(numbers)) for _ in range(shape.leaves)]
    return leaves, len(numbers)


def satisfiable_sentence(sampler: Sampler) -> tuple[Shape, list[int], int, int]:
    for _ in range(_SHAPES):
        shape, pool = sampler.shape(), sampler.pool_size()
        for _ in range(1 + sampler.config.redraws):
            leaves, variables = draw_leaves(sampler, shape, pool)
            if models := models_of(shape, leaves, variables):
                return shape, leaves, variables, models
    raise LogicError(
        f"{_SHAPES:,} shapes in a row gave no satisfiable sentence. Lower gamma, or change the connectives."
    )


def models_of(shape: Shape, leaves: list[int], variables: int) -> int:
    """The truth table or, with too many variables for one, just 1 if satisfiable and 0 if not."""
    if variables <= TABLE_VARIABLES:
        return table_of(shape, leaves, *all_worlds(variables))
    leaf = iter(leaves)
    postfix = [str(next(leaf)) if node is LEAF else node for node in shape.postfix]
    with Sat(postfix, Deadline(SOLVER_SECONDS)) as solver:
        return solver.satisfiable()


def table_of(shape: Shape, leaves: list[int], columns: Sequence[int], everywhere: int) -> int:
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
