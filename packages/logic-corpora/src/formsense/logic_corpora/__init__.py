"""Propositional-logic corpora for language models, with solver-checked semantics."""

from .config import CONSTRAINTS, LogicConfig
from .dataset import build
from .errors import LogicError
from .formula import Formula
from .grammar import is_well_formed
from .minimal import shortest
from .notation import parse
from .scoring import Score, score
from .semantics import entails, satisfiable
from .statistics import Statistics, stats

__all__ = [
    "CONSTRAINTS",
    "Formula",
    "LogicConfig",
    "LogicError",
    "Score",
    "Statistics",
    "build",
    "entails",
    "is_well_formed",
    "parse",
    "satisfiable",
    "score",
    "shortest",
    "stats",
]
