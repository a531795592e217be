"""Sentences that can be true."""

from ..language.semantics import satisfiable
from .constraint import Constraint
from .sampling import Row, Sampler
from .shapes import plain_row, satisfiable_sentence


def draw(sampler: Sampler) -> Row:
    shape, leaves, variables, _ = satisfiable_sentence(sampler)
    return plain_row(sampler, shape, leaves, variables, True)


TRUTHFULNESS = Constraint(
    "truthfulness",
    "Sentences that are true in at least one world.",
    draw,
    fault=lambda stored: None if stored.solver.satisfiable() else "is not satisfiable",
    breaks=lambda formula, world, judge: not satisfiable(formula),
    when_broken="A bad sentence is a contradiction.",
    paper=(28.25, 6.14, 7.37, 2.33),
)
