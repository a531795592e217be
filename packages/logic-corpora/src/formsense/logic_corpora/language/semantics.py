"""Satisfiability and entailment: by truth table for few variables, by PySAT for many."""

from collections.abc import Iterable
from functools import cache

from ..errors import SOLVER_SECONDS
from .formula import ARITY, Formula, truth_table
from .notation import check_primes, parse
from .solvers import Deadline, Sat

TABLE_VARIABLES = 12


@cache
def all_worlds(variables: int) -> tuple[tuple[int, ...], int]:
    """Each variable's column of the full truth table, and a column of ones. Bit v of w is v's value in w."""
    everywhere = (1 << (1 << variables)) - 1
    return tuple(everywhere // ((1 << (1 << v)) + 1) << (1 << v) for v in range(variables)), everywhere


def satisfiable(formula: Formula | str, *, timeout: float = SOLVER_SECONDS) -> bool:
    """Whether some world makes the formula true. Raises `LogicError` after `timeout` seconds.

    - `formula`: as text, or from `parse`.

    Returns True or False.
    """
    return is_satisfiable(_postfix(formula), Deadline(timeout))


def entails(
    premise: Formula | str | Iterable[Formula | str],
    conclusion: Formula | str,
    *,
    timeout: float = SOLVER_SECONDS,
) -> bool:
    """Whether the conclusion is true in every world where the premise, or each of several, is true.

    - `premise`: a formula, as text or from `parse`, or a list of them.
    - `conclusion`: one formula.
    - `timeout`: the seconds that a solver may take.

    Returns True or False.
    """
    premises = premise if isinstance(premise, Iterable) and not isinstance(premise, str) else [premise]
    counterexample = [*_postfix(conclusion), "~"]
    for each in premises:
        counterexample += [*_postfix(each), "&"]
    check_primes(set(counterexample))
    return not is_satisfiable(tuple(counterexample), Deadline(timeout))


def _postfix(formula: Formula | str) -> tuple[str, ...]:
    return (formula if isinstance(formula, Formula) else parse(formula)).postfix


def is_satisfiable(postfix: tuple[str, ...], deadline: Deadline) -> bool:
    variables = set(postfix).difference(ARITY)
    if len(variables) > TABLE_VARIABLES:
        with Sat(postfix, deadline) as solver:
            return solver.satisfiable()
    columns, everywhere = all_worlds(len(variables))
    return bool(truth_table(postfix, dict(zip(variables, columns, strict=True)), everywhere))
