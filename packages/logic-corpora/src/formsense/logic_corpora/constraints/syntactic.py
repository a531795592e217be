"""Any sentence of the grammar: the control."""

from .constraint import WORLD_SETTINGS, Constraint
from .sampling import Row, Sampler
from .shapes import draw_leaves, models_of, plain_row


def draw(sampler: Sampler) -> Row:
    shape = sampler.shape()
    leaves, variables = draw_leaves(sampler, shape, sampler.pool_size())
    return plain_row(sampler, shape, leaves, variables, bool(models_of(shape, leaves, variables)))


SYNTACTIC = Constraint(
    "syntactic",
    "Whatever the grammar generates. Meaning plays no part here, so this is the control.",
    draw,
    fault=lambda stored: None,
    breaks=None,
    unused=(*WORLD_SETTINGS, "redraws"),
    free=True,
    paper=(28.51, 6.19, 7.44, 2.27),
)
