"""Propositional-logic corpora for language models, with solver-checked semantics."""

from .config import CONSTRAINTS, LogicConfig
from .dataset import build
from .errors import LogicError
from .formula import Formula
from .grammar import is_well_formed
from .hub import Publication, publish
from .minimal import shortest
from .notation import parse
from .scoring import Score, score
from .semantics import entails, satisfiable
from .statistics import Statistics, stats
from .verification import Problem, Verification, verify

__all__ = [
    "CONSTRAINTS",
    "Formula",
    "LogicConfig",
    "LogicError",
    "Problem",
    "Publication",
    "Score",
    "Statistics",
    "Verification",
    "build",
    "entails",
    "is_well_formed",
    "parse",
    "publish",
    "satisfiable",
    "score",
    "shortest",
    "stats",
    "verify",
]
