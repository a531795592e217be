"""Propositional-logic corpora for language models, with solver-checked semantics."""

from .config import LogicConfig
from .constraints import CONSTRAINTS, Constraint, find_constraint, register_constraint
from .corpus.building import build
from .corpus.statistics import Statistics, stats
from .corpus.verification import Problem, Verification, verify
from .discourse.config import DiscourseConfig
from .discourse.corpus import Discourse
from .discourse.grounded import entailment_pairs
from .discourse.questions import meaning_tests
from .errors import LogicError
from .instruments.auditing import audit
from .instruments.ngrams import ngram_baseline, ngram_predictions
from .instruments.pair_folder import write_pairs
from .instruments.pairs import minimal_pairs
from .instruments.probability import log_probability
from .instruments.scoring import Score, is_well_formed, score
from .language.formula import Formula
from .language.notation import parse
from .language.semantics import entails, satisfiable
from .language.shortest import shortest
from .publishing import Publication, publish

__all__ = [
    "CONSTRAINTS",
    "Constraint",
    "Discourse",
    "DiscourseConfig",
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
    "entailment_pairs",
    "entails",
    "find_constraint",
    "is_well_formed",
    "log_probability",
    "meaning_tests",
    "minimal_pairs",
    "ngram_baseline",
    "ngram_predictions",
    "parse",
    "publish",
    "register_constraint",
    "satisfiable",
    "score",
    "shortest",
    "stats",
    "verify",
    "write_pairs",
]
