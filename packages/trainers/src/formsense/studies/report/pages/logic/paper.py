"""The settings of Traylor, Feiman and Pavlick."""

from typing import Any

from formsense.logic_corpora import LogicConfig
from formsense.studies.builtin.logic.paper import PAPER_CORPORA
from formsense.studies.records.display import Block
from formsense.studies.records.plan import Job, Plan
from formsense.studies.records.study import Paper
from formsense.studies.report.departures import UNSTATED, Published, differences_block

# Table 6, and then the batch size in the authors' code.
_SHAPE = ("learning_rate", "embedding", "hidden", "heads", "layers", "dropout")
_MODELS = {
    "small-lstm": ((1e-4, 4, 32, None, 1, 0.0), 32),
    "medium-lstm": ((1e-4, 32, 64, None, 2, 0.2), 128),
    "small-transformer": ((1e-4, 4, 32, 2, 4, 0.0), 128),
    "medium-transformer": ((5e-5, 32, 128, 4, 4, 0.2), 128),
}
_CODE = "authors’ code"
# Sections 2.1, 2.2 and 3, with the sweeps of section 7.1.
_SETTINGS = {
    "corpora": Published(", ".join(sorted(PAPER_CORPORA))),
    "seeds": Published(5),
    "one corpus for all seeds": Published(True),
    "train_size": Published(100_000, swept=(20_000, 100_000, 500_000)),
    "validation_size": Published(1_000),
    "symbols": Published(5_000, swept=(500, 5_000, 50_000)),
    "synonyms": Published(5, swept=(5, 25, 100)),
    "gamma": Published(0.85, swept=(0.7, 0.8, 0.85)),
    "poisson_lambda": Published(2, swept=(2, 3, 5)),
    "targets": Published(2),
    "alternatives": Published(2),
    "connectives": Published("AND, OR, NOT"),
    "patience": Published(15),
    "max_steps": Published(None, "it trains until convergence"),
    "max_epochs": Published(None, "it trains until convergence"),
    "samples": Published(1_000),
    "eval_every": Published(UNSTATED),
    "max_depth": Published(10, _CODE),
    "redraws": Published(5, _CODE),
    "max_variables": Published(4, _CODE),
    "clip_value": Published(0.1, _CODE),
    "batching": Published("random", _CODE),
    "lstm_embeddings": Published("normal", _CODE),
    "lstm_dropout": Published("between-layers", _CODE),
    "max_tokens": Published(30, _CODE),
}
_WORDS = {
    "train_size": "Training sentences",
    "validation_size": "Validation sentences",
    "test_size": "Test sentences",
    "symbols": "Different symbols",
    "synonyms": "Synonyms of each connective",
    "gamma": "How readily a sentence branches (γ)",
    "poisson_lambda": "How many different symbols a sentence tends to have (λ)",
    "targets": "Worlds in which an informative sentence must hold",
    "alternatives": "Worlds in which an informative sentence must fail",
    "connectives": "Connectives",
    "max_depth": "Greatest depth of a sentence",
    "redraws": "Attempts to mend a contradiction with other symbols",
    "max_variables": "Most different symbols in an informative sentence",
    "hold_out_depth": "Depth kept for the test split",
    "hold_out_pairing": "Pairing of connectives kept for the test split",
    "samples": "Sentences sampled from each model",
    "max_tokens": "Most tokens in a sampled sentence",
    "permutations": "Relabellings behind the probe’s p-value",
    "pairs": "Minimal pairs of each kind",
}


def _published(job: Job) -> dict[str, Published]:
    if (model := job.model.removesuffix("-released")) not in _MODELS:
        by_model = dict.fromkeys((*_SHAPE, "batch_size"), Published("depends on the model"))
        return _SETTINGS | by_model | {"model": Published("its own LSTMs and Transformers")}
    shape, batch_size = _MODELS[model]
    own = dict(zip(_SHAPE, map(Published, shape), strict=True))
    return _SETTINGS | own | {"model": Published(model), "batch_size": Published(batch_size, _CODE)}


def _differences(plan: Plan) -> tuple[Block, int]:
    return differences_block(
        plan,
        _corpus_settings,
        _published,
        _WORDS,
        "With any settings, a start token is added so that the first word is predicted too, perplexity is "
        "over all tokens and not an average of batches, and no sentence is truncated.",
    )


def _corpus_settings(job: Job) -> dict[str, Any]:
    config = LogicConfig(**job.corpus_settings)
    own = (f"{c.name} = {c.table} ({c.synonyms} synonyms)" for c in config.language.connectives)
    return config.model_dump(exclude={"seed"}) | {
        "connectives": ", ".join(own) if config.connectives else "AND, OR, NOT"
    }


PAPER = Paper(
    "Traylor, Feiman and Pavlick (2021), “AND does not mean OR: Using Formal Languages to Study Language "
    "Models’ Representations”",
    _differences,
)
