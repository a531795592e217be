"""The settings of "Transformers Learning Contrafactives", and its results in percent, each from one run."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from formsense.attitude_corpora import DISTRIBUTIONS, AttitudeConfig

from ..instrument import Block
from ..plan import Job, Plan
from ..report.departures import UNSTATED, Published, differences_block
from ..study import Paper
from .languages import configs

# Sections 3 to 5, Appendix C and Table 5.
_SETTINGS = {
    "corpora": Published(", ".join(sorted(DISTRIBUTIONS))),
    "seeds": Published(1),
    "one corpus for all seeds": Published(True),
    "size": Published(160_000),
    "task": Published("production"),
    "value_tokens": Published("shared", "authors’ code"),
    "verbs": Published("factive, contrafactive, non-factive"),
    "lexicon": Published("its Table 4"),
    "search trials": Published(60),
    "embedding": Published("searched, 48 to 480"),
    "hidden": Published("searched, 48 to 480"),
    "layers": Published("searched, 5 to 25"),
    "decoder_layers": Published("searched, 5 to 25"),
    "dropout": Published("searched, 0.1 to 0.3"),
    "learning_rate": Published("searched, 1e-07 to 0.001"),
    "max_epochs": Published("searched, 5 to 50"),
    "batch_size": Published("searched, 8 to 3,200"),
    "eval_every": Published(20),
    "open_target": Published(0.5),
    "dropout_passes": Published(250),
    "dropout_rows": Published(None, "the whole test split"),
    **dict.fromkeys(("heads", "weight_decay", "warmup_steps", "decay_fraction"), Published(UNSTATED)),
    **dict.fromkeys(("clip_norm", "clip_value", "batching", "eval_rows"), Published(UNSTATED)),
}
_WORDS = {
    "size": "Rows in a dataset",
    "task": "Task",
    "spelling": "How the world contradicts a clause",
    "value_tokens": "Tokens for the values of the ascription and of its clause",
    "min_per_condition": "Fewest rows of each kind",
    "verbs": "Verbs",
    "lexicon": "Words",
    "dropout_passes": "Passes over the test rows with dropout on",
    "dropout_rows": "Test rows in each of those passes|all",
    "criterion": "Share correct that counts as learned",
    "margin": "Margin, as a share of the mean steps",
}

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


def _corpus_settings(job: Job) -> dict[str, Any]:
    config = AttitudeConfig(**job.corpus_settings)
    words, least = config.lexicon.model_dump(exclude_defaults=True), config.min_per_condition
    return config.model_dump(exclude={"seed", "proportions"}) | {
        "min_per_condition": "1 in every 800 rows" if least is None else least,
        "spelling": config.spelling if config.task == "comprehension" else None,
        "verbs": ", ".join(config.meanings),
        "lexicon": f"other words for {', '.join(words)}" if words else "its Table 4",
    }


def _differences(plan: Plan) -> tuple[Block, int]:
    block, count = differences_block(
        plan,
        _corpus_settings,
        lambda job: _SETTINGS,
        _WORDS,
        "With any settings, positions are learned, and the model that is scored is the one with the lowest "
        "validation loss.",
    )
    if all(config.task == "comprehension" for config in configs(plan).values()):
        text = "The paper studies only production, so nothing here confirms or contradicts its findings."
        block = replace(block, text=text)
    return block, count


PAPER = Paper(
    "Strohmaier and Wimmer (2026), “Transformers Learning Contrafactives: The Importance of Data "
    "Distributions” (we follow its anonymous submission, and have not compared the final text)",
    _differences,
)
