"""The settings of "Transformers Learning Contrafactives"."""

from dataclasses import replace
from typing import Any

from formsense.attitude_corpora import DISTRIBUTIONS, AttitudeConfig
from formsense.studies.builtin.attitude.languages import configs
from formsense.studies.records.display import Block
from formsense.studies.records.plan import Job, Plan
from formsense.studies.records.study import Paper
from formsense.studies.report.departures import UNSTATED, Published, differences_block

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


def _corpus_settings(job: Job) -> dict[str, Any]:
    config = AttitudeConfig(**job.corpus_settings)
    words = config.lexicon.model_dump(exclude_defaults=True)
    least = config.min_per_condition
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
