"""Sentences that are followed by truth values which make them true."""

import pyarrow as pa

from ..errors import LogicError
from ..language.formula import truth_table
from ..language.grammar import SEPARATOR
from ..language.semantics import TABLE_VARIABLES
from .constraint import Constraint, Stored
from .sampling import Row, Sampler, Shape
from .shapes import names_for, satisfiable_sentence, table_of


def draw(sampler: Sampler) -> Row:
    shape, leaves, variables, models = satisfiable_sentence(sampler)
    if variables <= TABLE_VARIABLES:
        world = _one_bit(sampler, models)
    else:
        world = _model_by_rejection(sampler, shape, leaves, variables)
    names = names_for(sampler, variables)
    assignment = [(names[v], bool(world >> v & 1)) for v in sampler.distinct(variables, variables)]
    formula, size = shape.template % tuple([names[v] for v in leaves]), len(shape.postfix)
    values = " ".join([f"{name} T" if value else f"{name} F" for name, value in assignment])
    text = f"{sampler.with_synonyms(formula, size - shape.leaves)} {SEPARATOR} {values}"
    # The paper's counts of tokens and symbols include the assignment.
    tallies = text.count(" ") + 1, shape.leaves + variables, size - shape.leaves, variables
    return text, formula, size, shape.depth, True, assignment, *tallies


def _one_bit(sampler: Sampler, bits: int) -> int:
    """The position of a uniformly chosen set bit."""
    for _ in range(int(sampler.random() * bits.bit_count())):
        bits &= bits - 1
    return (bits & -bits).bit_length() - 1


def _model_by_rejection(sampler: Sampler, shape: Shape, leaves: list[int], variables: int) -> int:
    """A uniformly drawn model, which a SAT solver's is not. Each round tries 53 random worlds at once."""
    for _ in range(200_000):
        columns = [int(sampler.random() * 2**53) for _ in range(variables)]
        if table := table_of(shape, leaves, columns, 2**53 - 1):
            world = _one_bit(sampler, table)
            return sum((column >> world & 1) << v for v, column in enumerate(columns))
    raise LogicError(
        f"grounding: a sentence with {variables} symbols is true in too few worlds to draw one uniformly. "
        "Lower poisson_lambda, gamma or max_depth."
    )


def fault(stored: Stored) -> str | None:
    values = (stored.assignment or {}).items()
    if not stored.solver.satisfiable(values):
        return "is false under its assignment"
    if stored.row["assignment"] != [{"symbol": symbol, "value": value} for symbol, value in values]:
        return "the assignment column does not match text"
    return None


_ASSIGNMENT = pa.list_(pa.struct([("symbol", pa.string()), ("value", pa.bool_())]))
GROUNDING = Constraint(
    "grounding",
    "Satisfiable sentences, each followed by `<sep>` and truth values that make it true.",
    draw,
    fault,
    breaks=lambda formula, world, judge: not truth_table(formula.postfix, world, 1),
    columns={"assignment": (_ASSIGNMENT, "each `symbol` and its `value`, in the order of `text`.")},
    when_broken="A bad sentence is false under the values that follow it.",
    paper=(34.06, 8.51, 7.40, 2.33),
)
