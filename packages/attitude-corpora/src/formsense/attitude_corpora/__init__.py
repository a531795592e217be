"""Datasets of factive, contrafactive and non-factive attitude ascriptions."""

from .allocation import allocate
from .conditions import CONDITIONS, Condition
from .config import DISTRIBUTIONS, AttitudeConfig, Proportions, read_config
from .dataset import build, stats
from .errors import AttitudeError
from .scoring import Score, Tally, score

__all__ = [
    "CONDITIONS",
    "DISTRIBUTIONS",
    "AttitudeConfig",
    "AttitudeError",
    "Condition",
    "Proportions",
    "Score",
    "Tally",
    "allocate",
    "build",
    "read_config",
    "score",
    "stats",
]
