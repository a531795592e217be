"""Datasets of factive, contrafactive and non-factive attitude ascriptions."""

from .allocation import allocate
from .conditions import CONDITIONS, Condition
from .config import DISTRIBUTIONS, AttitudeConfig, Proportions, read_config
from .dataset import build, stats
from .errors import AttitudeError
from .hub import Publication, publish
from .scoring import Score, Tally, score
from .verification import Problem, Verification, verify

__all__ = [
    "CONDITIONS",
    "DISTRIBUTIONS",
    "AttitudeConfig",
    "AttitudeError",
    "Condition",
    "Problem",
    "Proportions",
    "Publication",
    "Score",
    "Tally",
    "Verification",
    "allocate",
    "build",
    "publish",
    "read_config",
    "score",
    "stats",
    "verify",
]
