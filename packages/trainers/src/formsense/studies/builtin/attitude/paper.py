"""The results of "Transformers Learning Contrafactives", in percent, each from one run."""

from collections.abc import Mapping
from typing import Any

from formsense.attitude_corpora import AttitudeConfig

# Table 2: f > c, nf > c and f > nf. Our copy of the paper has lost a value of the middle column, so that
# its last six cannot be placed.
ADVANTAGE = {
    "equal_balanced": (41.7, 83.3, 9.7),
    "equal_t-medium": (48.3, 96.4, 3.7),
    "equal_t-heavy": (40.9, 79.2, 17.9),
    "c-light_balanced": (95.2, None, 95.2),
    "c-light_t-medium": (100.0, None, 72.2),
    "c-light_t-heavy": (26.7, None, 46.7),
    "c-heavy_balanced": (27.3, None, 81.0),
    "c-heavy_t-medium": (40.0, None, 100.0),
    "c-heavy_t-heavy": (53.7, None, 77.5),
}


# Table 6: the lowest of 250 dropout passes for factives, contrafactives and non-factives.
DROPOUT_MINIMUM = {
    "equal_balanced": (100.0, 99.8749, 99.9955),
    "equal_t-medium": (100.0, 100.0, 100.0),
    "equal_t-heavy": (99.9583, 99.9674, 99.9907),
    "c-light_balanced": (99.9948, 99.964, 99.9856),
    "c-light_t-medium": (99.9947, 99.9853, 99.9927),
    "c-light_t-heavy": (99.9521, 99.9926, 99.9926),
    "c-heavy_balanced": (99.9969, 99.9968, 100.0),
    "c-heavy_t-medium": (99.9938, 99.9938, 99.9919),
    "c-heavy_t-heavy": (99.9963, 99.9963, 99.9904),
}


# Table 8: the mean share of factives over the dropout passes, where a contrafactive is allowed too.
FACTIVE_PREFERENCE = {
    "equal_balanced": 50.4,
    "equal_t-medium": 74.0,
    "equal_t-heavy": 47.6,
    "c-light_balanced": 76.1,
    "c-light_t-medium": 37.7,
    "c-light_t-heavy": 47.6,
    "c-heavy_balanced": 5.8,
    "c-heavy_t-medium": 45.7,
    "c-heavy_t-heavy": 61.5,
}


def lookup(table: Mapping[str, Any], corpus: str, config: AttitudeConfig) -> Any:
    """With other verbs, a distribution has only its name in common with the paper's."""
    return None if config.verbs else table.get(corpus)
