"""Propositional-logic corpora for language models, with solver-checked semantics."""

from .auditing import audit
from .config import CONSTRAINTS, LogicConfig
from .dataset import build, check_settings
from .errors import LogicError
from .formula import Formula
from .hub import Publication, publish
from .minimal import shortest
from .notation import parse
from .pair_folder import write_pairs
from .pairs import minimal_pairs
from .probability import log_probability
from .scoring import Score, is_well_formed, score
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
    "audit",
    "build",
    "check_settings",
    "entails",
    "is_well_formed",
    "log_probability",
    "minimal_pairs",
    "parse",
    "publish",
    "satisfiable",
    "score",
    "shortest",
    "stats",
    "verify",
    "write_pairs",
]
