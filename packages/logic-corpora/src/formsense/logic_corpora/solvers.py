"""PySAT for truth and Z3 for smallest sentences. They share no reasoning with the generator."""

import time
from collections.abc import Iterable, Sequence
from typing import Self

from pysat.solvers import Glucose4

from .errors import LogicError
from .formula import ARITY

_CONFLICTS = 2_000  # between two looks at the clock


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
    columns: Sequence[int], goal: int, worlds: int, size: int, deadline: Deadline
) -> tuple[str, ...] | None:
    """A sentence of at most `size` whose truth table is `goal`, in postfix, or None if Z3 proves none.

    Nodes are numbered in prefix order. Node i has a kind k, a truth table t, and the number e of the
    first node past its subtree, so its operands are nodes i + 1 and e of i + 1.
    """
    import z3  # slow to load, and building needs none of it

    if size < 1:
        return None
    kinds = [*(f"sym{v + 1}" for v in range(len(columns))), "~", "&", "|"]
    width = max(size, len(kinds)).bit_length()

    def number(value: int) -> str:
        return f"(_ bv{value} {width})"

    lines = [
        f"(declare-const {name}{i} (_ BitVec {bits}))"
        for i in range(size)
        for name, bits in (("k", width), ("e", width), ("t", worlds))
    ]
    for i in range(size):
        cases = [(v, number(i + 1), f"(_ bv{column} {worlds})", "true") for v, column in enumerate(columns)]
        if i + 1 < size:
            cases.append((len(columns), f"e{i + 1}", f"(bvnot t{i + 1})", "true"))
        # Both operators commute, so the left operand may be taken to be no larger than the right.
        for j in range(i + 2, (size + i + 1) // 2 + 1):
            layout = f"(= e{i + 1} {number(j)}) (bvuge e{j} {number(2 * j - i - 1)})"
            for kind, operation in enumerate(("bvand", "bvor"), start=len(columns) + 1):
                cases.append((kind, f"e{j}", f"({operation} t{i + 1} t{j})", layout))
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
    # Prefix order backwards is the postfix order of the mirror image, which means the same.
    return tuple(kinds[model[z3.BitVec(f"k{i}", width)].as_long()] for i in reversed(range(used)))
