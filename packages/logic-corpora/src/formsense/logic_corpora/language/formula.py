"""Formulas, stored flat so that nothing done with them recurses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

from ..errors import MAX_DEPTH, MAX_VARIABLES, LogicError

if TYPE_CHECKING:
    import numpy as np

Bits = TypeVar("Bits", int, "np.ndarray")  # a truth table, or an array of them

ARITY = {"true": 0, "false": 0, "~": 1, "&": 2, "|": 2, "xor": 2, "->": 2, "<->": 2}
# Any other connective is its truth table in square brackets, which no variable can be called.
ARITY |= {f"[{table:0{2 * arity}b}]": arity for arity in (1, 2) for table in range(4**arity)}


@dataclass(frozen=True, repr=False)
class Formula:
    """A propositional formula, as `parse` and `shortest` return it. Equal structure makes formulas equal.

    `postfix` holds variable names and operators, each operator after its operands. A lone symbol has
    `depth` 1. `variables` are in order of first occurrence.
    """

    postfix: tuple[str, ...]
    depth: int = field(init=False, compare=False)
    variables: tuple[str, ...] = field(init=False, compare=False)

    def __post_init__(self) -> None:
        depths: list[int] = []
        for item in self.postfix:
            arity = ARITY.get(item, 0)
            if len(depths) < arity:
                raise LogicError(f"The operator {item} lacks an operand.")
            if arity == 0:
                depths.append(1)
            elif arity == 1:
                depths[-1] += 1
            else:
                depths.append(max(depths.pop(), depths.pop()) + 1)
        if len(depths) != 1:
            raise LogicError("The items do not make up one formula. To read text, use parse().")
        variables = tuple(item for item in dict.fromkeys(self.postfix) if item not in ARITY)
        if depths[0] > MAX_DEPTH:
            raise LogicError(f"The formula is nested {depths[0]:,} deep; the limit is {MAX_DEPTH:,}.")
        if len(variables) > MAX_VARIABLES:
            raise LogicError(f"The formula has {len(variables):,} variables; the limit is {MAX_VARIABLES:,}.")
        object.__setattr__(self, "depth", depths[0])
        object.__setattr__(self, "variables", variables)

    @property
    def size(self) -> int:
        """The number of operators and symbols. Brackets do not count."""
        return len(self.postfix)

    def evaluate(self, world: Mapping[str, bool]) -> bool:
        """The formula's truth value, given one for each of its variables."""
        for name in self.variables:
            if world.get(name) not in (True, False):
                raise LogicError(f"The world must give {name} the value True or False.")
        return bool(truth_table(self.postfix, {name: int(world[name]) for name in self.variables}, 1))

    def __str__(self) -> str:
        items, starts = self.postfix, [0] * self.size  # where the subformula that ends at each item starts
        for at, item in enumerate(items):
            starts[at] = at
            for _ in range(ARITY.get(item, 0)):
                starts[at] = starts[starts[at] - 1]

        def operand(at: int, chained: str = "") -> list[int | str]:
            return [")", at, "("] if ARITY.get(items[at]) == 2 and items[at] != chained else [at]

        pieces: list[str] = []
        pending: list[int | str] = [self.size - 1]  # text, or a subformula's position; the last goes first
        while pending:
            top = pending.pop()
            if isinstance(top, str):
                pieces.append(top)
            elif (item := items[top]) == "~":
                pending += [*operand(top - 1), item]
            elif ARITY.get(item):
                left = operand(starts[top - 1] - 1, item if item in ("&", "|") else "")
                pending += [*operand(top - 1), f" {item} ", *left]
            else:
                pieces.append(item)
        return "".join(pieces)

    def __repr__(self) -> str:
        return f"parse({str(self)!r})"


def with_operator(formula: Formula, at: int, item: str) -> Formula:
    """`item` must take as many operands as the one that it replaces, so that nothing needs checking again."""
    changed = object.__new__(Formula)
    vars(changed).update(vars(formula), postfix=(*formula.postfix[:at], item, *formula.postfix[at + 1 :]))
    return changed


def given_left(table: str, left: Bits, everywhere: int) -> tuple[Bits, Bits]:
    """A binary connective with its left operand fixed, as the two masks of `base ^ flips & right`."""
    ff, ft, tf, tt = (everywhere if row == "1" else 0 for row in table)
    return left & (ff ^ tf) ^ ff, left & (ff ^ ft ^ tf ^ tt) ^ (ff ^ ft)


def apply(table: str, operands: Sequence[Bits], everywhere: int) -> Bits:
    """The connective with this truth table, applied in many worlds at once."""
    base, flips = given_left(table if len(table) == 4 else table * 2, operands[0], everywhere)
    return base ^ flips & operands[-1]


def truth_table(postfix: tuple[str, ...], columns: Mapping[str, int], everywhere: int) -> int:
    """Evaluate in many worlds at once: bit w of a column, and of the result, is the value in world w."""
    stack: list[int] = []
    for item in postfix:
        if item not in ARITY:
            stack.append(columns[item])
        elif item == "~":
            stack[-1] ^= everywhere
        elif item[0] == "[":
            stack[-ARITY[item] :] = [apply(item[1:-1], stack[-ARITY[item] :], everywhere)]
        elif ARITY[item] == 0:
            stack.append(everywhere if item == "true" else 0)
        else:
            right = stack.pop()
            if item == "&":
                stack[-1] &= right
            elif item == "|":
                stack[-1] |= right
            elif item == "->":
                stack[-1] = (stack[-1] ^ everywhere) | right
            else:
                stack[-1] ^= right if item == "xor" else right ^ everywhere
    return stack[0]
