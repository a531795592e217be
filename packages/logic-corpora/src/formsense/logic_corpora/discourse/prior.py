"""The grammar's exact probability of each form and truth table, and the forms that are held out."""

import hashlib
from collections.abc import Iterable
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from ..errors import LogicError
from ..language.formula import apply
from .trees import Grammar, binary_form, unary_form

MOST_PAIRS = 100_000_000  # of truth tables that are put together at one depth
_HELD_OUT = 5  # one form in so many


class Form(NamedTuple):
    depth: int
    binary: int  # how many two-place connectives it has
    tables: np.ndarray
    masses: np.ndarray


def summed(parts: Iterable[tuple[np.ndarray, np.ndarray]], everywhere: int) -> tuple[np.ndarray, np.ndarray]:
    """From tables and their masses, each table once with its total."""
    totals = sum(np.bincount(tables.ravel(), masses.ravel(), everywhere + 1) for tables, masses in parts)
    return (tables := np.flatnonzero(totals)), np.take(totals, tables)


def all_forms(grammar: Grammar) -> dict[int, Form]:
    """Works up from the deepest nodes, which are all symbols."""
    language, everywhere, below = grammar.language, grammar.everywhere, dict[int, Form]()
    for depth in range(grammar.depth, 0, -1):
        work = len(language.binary) * sum(len(form.tables) for form in below.values()) ** 2 // 2
        if work > MOST_PAIRS:
            raise LogicError(
                f"The ideal learner would have to put {work:,} pairs of truth tables together, and the limit "
                f"is {MOST_PAIRS:,}. Use fewer symbols or connectives, or a lower max_depth."
            )
        chance, columns = grammar.operator_chance(depth), np.array(grammar.columns)
        each = chance / len(language.connectives)
        forms = {0: Form(1, 0, columns, np.full(len(columns), (1 - chance) / len(columns)))}
        for code, a in below.items():
            parts = [(apply(c.table, [a.tables], everywhere), each * a.masses) for c in language.unary]
            forms[unary_form(code)] = Form(a.depth + 1, a.binary, *summed(parts, everywhere))
        for low, high in combinations_with_replacement(sorted(below), 2):
            a, b = below[low], below[high]
            operands, masses = [a.tables[:, None], b.tables], each * np.outer(a.masses, b.masses)
            orders = [operands] if low == high else [operands, operands[::-1]]
            pairs = ((apply(c.table, order, everywhere), masses) for c in language.binary for order in orders)
            shape = max(a.depth, b.depth) + 1, a.binary + b.binary + 1
            forms[binary_form(low, high)] = Form(*shape, *summed(pairs, everywhere))
        below = forms
    return below


def held_out_forms(forms: dict[int, Form], seed: int) -> list[int]:
    """Only the deepest forms qualify, since any other would still be seen inside longer sentences."""
    deepest = max(form.depth for form in forms.values())
    fit = [code for code, form in forms.items() if form.binary >= 2 and form.depth == deepest]
    fit.sort(key=lambda code: hashlib.sha256(f"{seed} {code}".encode()).digest())
    return sorted(fit[: round(len(fit) / _HELD_OUT)])
