"""PySAT for truth and Z3 for smallest sentences. They share no reasoning with the generator."""

import functools
import itertools
import time
from collections.abc import Iterable, Sequence
from typing import Self

from pysat.solvers import Glucose4

from ..errors import LogicError
from .connectives import STANDARD, Language
from .formula import ARITY

_CONFLICTS = 2_000  # between two looks at the clock
_OPERATIONS = {"10": "bvnot", "0001": "bvand", "0111": "bvor", "0110": "bvxor"}


class Deadline:
    def __init__(self, seconds: float) -> None:
        if not isinstance(seconds, int | float) or not seconds > 0:
            raise LogicError(f"timeout must be a positive number of seconds, not {seconds!r}.")
        self.seconds, self._end = seconds, time.monotonic() + seconds

    def left(self) -> float:
        """The seconds that remain. Raises if there are none."""
        left = self._end - time.monotonic()
        if left <= 0:
            raise self.error()
        return left

    def error(self) -> LogicError:
        return LogicError(f"No answer within the time limit of {self.seconds:g} s.")


class Sat:
    """One formula in a SAT solver, by Tseitin's encoding."""

    def __init__(self, postfix: Sequence[str], deadline: Deadline) -> None:
        self._solver, self._deadline = Glucose4(), deadline
        self._numbers: dict[str, int] = {}
        add, stack = self._solver.add_clause, []
        add([1])  # literal 1 is the constant true
        for gate, item in enumerate(postfix, start=2):
            if item not in ARITY:
                stack.append(self._numbers.setdefault(item, gate))
            elif ARITY[item] == 0:
                stack.append(1 if item == "true" else -1)
            elif item == "~":
                stack[-1] = -stack[-1]
            elif item[0] == "[":  # a clause for each row of the table
                operands = stack[-ARITY[item] :]
                for signs, result in zip(
                    itertools.product((1, -1), repeat=len(operands)), item[1:-1], strict=True
                ):
                    add(
                        [
                            *(s * x for s, x in zip(signs, operands, strict=True)),
                            gate if result == "1" else -gate,
                        ]
                    )
                stack[-ARITY[item] :] = [gate]
            else:
                b, a = stack.pop(), stack.pop()
                if item in ("xor", "<->"):
                    clauses = [[-gate, a, b], [-gate, -a, -b], [gate, -a, b], [gate, a, -b]]
                else:  # OR and implication are negated conjunctions
                    a, b = -a if item == "|" else a, b if item == "&" else -b
                    clauses = [[-gate, a], [-gate, b], [gate, -a, -b]]
                for clause in clauses:
                    add(clause)
                stack.append(gate if item in ("&", "xor") else -gate)
        self._root = stack[0]

    def satisfiable(self, world: Iterable[tuple[str, bool]] = ()) -> bool:
        """Whether the formula can be true, with the given variables fixed."""
        numbers = self._numbers
        fixed = [numbers[name] if value else -numbers[name] for name, value in world if name in numbers]
        while True:
            self._solver.conf_budget(_CONFLICTS)
            answer = self._solver.solve_limited([self._root, *fixed])
            if answer is not None:
                return bool(answer)
            self._deadline.left()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._solver.delete()


def synthesise(
    columns: Sequence[int],
    goal: int,
    worlds: int,
    size: int,
    deadline: Deadline,
    language: Language = STANDARD,
) -> tuple[str, ...] | None:
    """A sentence of at most `size` whose truth table is `goal`, in postfix, or None if Z3 proves none.

    Nodes are numbered in prefix order. Node i has a kind k, a truth table t, and the number e of the
    first node past its subtree, so its operands are nodes i + 1 and e of i + 1. The tree is the mirror
    image of the sentence, with the right operand first, so that its nodes read backwards are the postfix.
    """
    import z3  # slow to load, and building needs none of it

    if size < 1:
        return None
    kinds = [
        *(f"sym{v + 1}" for v in range(len(columns))),
        *(c.item for c in (*language.unary, *language.binary)),
    ]
    width = max(size, len(kinds)).bit_length()

    def number(value: int) -> str:
        return f"(_ bv{value} {width})"

    def term(table: str, *operands: str) -> str:
        if table in _OPERATIONS:
            return f"({_OPERATIONS[table]} {' '.join(operands)})"
        rows = itertools.product(*((f"(bvnot {operand})", operand) for operand in operands))
        true = [
            f"(bvand {row[0]} {row[-1]})" for row, result in zip(rows, table, strict=True) if result == "1"
        ]
        return functools.reduce("(bvor {} {})".format, true, f"(_ bv0 {worlds})")

    lines = [
        f"(declare-const {name}{i} (_ BitVec {bits}))"
        for i in range(size)
        for name, bits in (("k", width), ("e", width), ("t", worlds))
    ]
    for i in range(size):
        cases = [(v, number(i + 1), f"(_ bv{column} {worlds})", "true") for v, column in enumerate(columns)]
        for kind, connective in enumerate(language.unary if i + 1 < size else (), start=len(columns)):
            cases.append((kind, f"e{i + 1}", term(connective.table, f"t{i + 1}"), "true"))
        for j in range(i + 2, size):
            for kind, connective in enumerate(language.binary, start=len(columns) + len(language.unary)):
                table, layout = connective.table, f"(= e{i + 1} {number(j)})"
                if table[1] == table[2]:  # it commutes, so the first operand may be taken to be no larger
                    if 2 * j - i - 1 > size:
                        continue
                    layout += f" (bvuge e{j} {number(2 * j - i - 1)})"
                cases.append((kind, f"e{j}", term(table, f"t{j}", f"t{i + 1}"), layout))
        options = (f"(and (= k{i} {number(k)}) (= e{i} {e}) (= t{i} {t}) {rest})" for k, e, t, rest in cases)
        lines.append(f"(assert (or {' '.join(options)}))")
    lines.append(f"(assert (= t0 (_ bv{goal} {worlds})))")

    solver = z3.SolverFor("QF_FD")
    solver.from_string("\n".join(lines))
    solver.set("timeout", int(min(deadline.left() * 1000 + 1, 2**31)))
    answer = solver.check()
    if answer == z3.unknown:
        deadline.left()
        if "interrupt" in solver.reason_unknown():  # Z3 catches Ctrl-C itself
            raise KeyboardInterrupt
        raise deadline.error()
    if answer == z3.unsat:
        return None
    model = solver.model()
    used = model[z3.BitVec("e0", width)].as_long()
    return tuple(kinds[model[z3.BitVec(f"k{i}", width)].as_long()] for i in reversed(range(used)))
