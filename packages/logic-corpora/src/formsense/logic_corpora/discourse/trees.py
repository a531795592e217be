"""Small formulas over a few symbols: drawn and written by the thousand, and read one at a time.

A world is a number whose bit v is the value of symbol v. A truth table is a number whose bit w is the
value in world w. A form is a number that ignores symbols, the order of operands, and which connective of
an arity is used.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import LogicError
from ..language.connectives import Connective, Language
from ..language.formula import apply
from ..language.grammar import symbol_names
from ..language.semantics import all_worlds

END = "."
_NOTHING = -1


def unary_form(operand: Any) -> Any:
    return 1 + 2 * operand


def binary_form(low: Any, high: Any) -> Any:
    """`low` must be the smaller. A lone symbol has the form 0."""
    return 2 + high * (high + 1) + 2 * low


class Node(NamedTuple):
    connective: Connective | None
    symbol: int  # of a leaf
    operands: tuple["Node", ...]
    table: int
    form: int
    log_prior: float  # of these very tokens, at this depth
    end: int  # the place after its last token

    def leaves(self, path: tuple[tuple[Connective, int], ...] = ()) -> Iterator[tuple[int, Any]]:
        """Each occurrence of a symbol, with the connectives above it and which operand it is in."""
        if self.connective is None:
            yield self.symbol, path
        else:
            for side, operand in enumerate(self.operands):
                yield from operand.leaves((*path, (self.connective, side)))

    def holds(self, world: int) -> bool:
        return bool(self.table >> world & 1)


class Grammar:
    """Drawn formulas are an array of nodes x formulas. The operands of node i are nodes 2i + 1 and 2i + 2.

    An entry numbers a symbol, or counts on through the connectives. Nodes under a symbol mean nothing.
    """

    def __init__(self, language: Language, symbols: int, depth: int, gamma: float) -> None:
        self.language, self.depth, self.gamma = language, depth, gamma
        self.names, self.worlds = symbol_names(symbols), 1 << symbols
        self.columns, self.everywhere = all_worlds(symbols)
        connectives = language.connectives
        self.arity = np.array([0] * symbols + [each.arity for each in connectives])
        self.vocabulary = ["(", ")", END, *self.names, *(t for each in connectives for t in each.tokens)]
        self._signs = [*self.vocabulary[: 3 + symbols], *(c.sign for c in connectives for _ in c.tokens)]
        self._synonyms = np.array([1] * symbols + [each.synonyms for each in connectives])
        self._first_token = 3 + np.cumsum(self._synonyms) - self._synonyms
        self._by_token = {token: each for each in connectives for token in each.tokens}
        # What each kind of node gives where its operands are 00, 01, 10 and 11.
        tables = (c.table if c.arity == 2 else c.table[0] * 2 + c.table[1] * 2 for c in connectives)
        self._rows = np.array(
            [[column] * 4 for column in self.columns]
            + [[self.everywhere * int(r) for r in t] for t in tables]
        ).T

    def operator_chance(self, depth: int) -> float:
        return self.gamma**depth if depth < self.depth else 0.0

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        symbols, levels = len(self.names), []
        for depth in range(1, self.depth + 1):
            shape = 1 << depth - 1, count
            operators = rng.integers(symbols, len(self.arity), size=shape)
            branches = rng.random(shape) < self.operator_chance(depth)
            levels.append(np.where(branches, operators, rng.integers(symbols, size=shape)))
        return np.concatenate(levels)

    def tables(self, drawn: np.ndarray) -> np.ndarray:
        rows = self._rows.astype(np.min_scalar_type(self.everywhere))  # the time goes into moving memory
        tables = rows[0].take(drawn[len(drawn) // 2 :])  # the deepest nodes are symbols
        for depth in range(self.depth - 1, 0, -1):
            kinds = drawn[(1 << depth - 1) - 1 : (1 << depth) - 1]
            (ff, ft, tf, tt), left, right = rows.take(kinds, axis=1), tables[::2], tables[1::2]
            tables = ~left & (~right & ff | right & ft) | left & (~right & tf | right & tt)
        return tables[0].astype(self._rows.dtype)

    def tables_and_forms(self, drawn: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        forms = np.zeros((len(drawn) + 1, 1), int)
        for depth in range(self.depth, 0, -1):
            kinds = drawn[(1 << depth - 1) - 1 : (1 << depth) - 1]
            both = np.minimum(forms[::2], forms[1::2]), np.maximum(forms[::2], forms[1::2])
            forms = np.choose(self.arity[kinds], (0, unary_form(forms[::2]), binary_form(*both)))
        return self.tables(drawn), forms[0]

    def in_use(self, drawn: np.ndarray) -> np.ndarray:
        """Which nodes are part of their formula."""
        used = np.ones(drawn.shape, bool)
        for node in range(1, len(drawn)):
            parent = (node - 1) // 2
            used[node] = used[parent] & (self.arity[drawn[parent]] > 1 - node % 2)
        return used

    def write(self, drawn: np.ndarray, rng: np.random.Generator) -> tuple[pa.Array, pa.Array]:
        """Each formula with random synonyms, and without any."""
        tokens = self._first_token[drawn] + rng.integers(self._synonyms[drawn])
        arities = np.where(self.in_use(drawn), self.arity[drawn], _NOTHING)

        def places(node: int) -> Iterator[np.ndarray]:
            arity = arities[node]
            yield np.where((arity == 0) | (arity == 1), tokens[node], _NOTHING)
            if 2 * node + 1 < len(drawn):
                yield np.where(arity > 0, 0, _NOTHING)
                yield from places(2 * node + 1)
                yield np.where(arity == 2, tokens[node], _NOTHING)
                yield from places(2 * node + 2)
                yield np.where(arity > 0, 1, _NOTHING)

        grid = np.column_stack(list(places(0)))
        ids, ends = grid[grid != _NOTHING], np.cumsum([0, *(grid != _NOTHING).sum(1)])
        texts, formulas = (
            pc.binary_join(pa.ListArray.from_arrays(ends, pa.array(words).take(ids)), " ")
            for words in (self.vocabulary, self._signs)
        )
        return texts, formulas

    def read(self, sentence: str) -> Node:
        tokens = sentence.split()
        try:
            node = self._read(tokens, 0, 1)
        except LookupError:
            node = None
        if node is None or node.end != len(tokens):
            raise LogicError(
                f"{sentence[:80]!r} is not a formula of this language, which has the symbols "
                f"{', '.join(self.names)} and a depth of at most {self.depth}."
            )
        return node

    def _read(self, tokens: list[str], at: int, depth: int) -> Node:
        chance = self.operator_chance(depth)
        if tokens[at] in self.names:
            symbol = self.names.index(tokens[at])
            return Node(
                None, symbol, (), self.columns[symbol], 0, math.log((1 - chance) / len(self.names)), at + 1
            )
        if not chance:
            raise LookupError
        operands: tuple[Node, ...]
        if tokens[at] == "(":
            left = self._read(tokens, at + 1, depth + 1)
            connective, operands = (
                self._by_token[tokens[left.end]],
                (left, self._read(tokens, left.end + 1, depth + 1)),
            )
            form = binary_form(*sorted(each.form for each in operands))
        else:
            connective, operands = self._by_token[tokens[at]], (self._read(tokens, at + 2, depth + 1),)
            form = unary_form(operands[0].form)
        end = operands[-1].end
        if connective.arity != len(operands) or "(" not in tokens[at : at + 2] or tokens[end] != ")":
            raise LookupError
        table = apply(connective.table, [each.table for each in operands], self.everywhere)
        own = math.log(chance / len(self.language.connectives) / connective.synonyms)
        return Node(connective, -1, operands, table, form, own + sum(o.log_prior for o in operands), end + 1)
