"""The table of where a study's settings depart from those of its paper."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ..records.display import Block
from ..records.plan import Job, Plan
from .text import counted

ADDITION = "our addition"
UNSTATED = "not stated"
_NO_EFFECT = {"seed", "architecture", "gpu_bf16", "gpu_compile", "snapshots", "transformers_config"}
_NO_EFFECT |= {"code_digest", "arguments"}  # the model's name shows that it is the user's own
_NEUTRAL = {"recipe": "paper", "attention_gain": 1}  # values at which a setting of ours adds nothing

# Each setting in words, and after a bar what it means to leave it unset.
_WORDS = {
    "corpora": "Corpora",
    "seeds": "Seeds",
    "one corpus for all seeds": "All seeds share one corpus",
    "search trials": "Trials in a search for settings|no search",
    "model": "Model",
    "recipe": "Our set of default training settings",
    "embedding": "Size of an embedding",
    "hidden": "Size of a hidden layer",
    "layers": "Layers",
    "decoder_layers": "Layers of the decoder|as in the encoder",
    "heads": "Attention heads|none",
    "positions": "How a Transformer knows the order of tokens|sinusoidal",
    "max_length": "Most tokens that the model can read|no limit",
    "convolution": "Width of the causal convolutions|none",
    "parameters": "Budget of parameters|none",
    "attention_gain": "Scale of the attention’s starting weights",
    "learning_rate": "Learning rate",
    "batch_size": "Rows in a batch",
    "batching": "How batches are formed",
    "muon": "The layers’ weights are moved by Muon, and not by Adam",
    "averaging": "The model is a running average of the weights",
    "until_finished": "Training stops once validation loss has levelled off",
    "gate_bias": "Starting bias of the gate that keeps a memory|none",
    "dropout": "Dropout",
    "lstm_dropout": "Where an LSTM has dropout",
    "lstm_embeddings": "Distribution of an LSTM’s starting embeddings",
    "weight_decay": "Weight decay",
    "warmup_steps": "Steps over which the learning rate rises",
    "decay_fraction": "Share of training over which the learning rate falls",
    "clip_value": "Limit on each value of the gradient|no limit",
    "clip_norm": "Limit on the length of the gradient|no limit",
    "max_steps": "Most training steps|no limit",
    "max_epochs": "Most epochs|no limit",
    "patience": "Epochs without improvement before training stops|never stops early",
    "cpu_bf16": "Multiplies with less precision (bfloat16) on a CPU",
    "probe_items": "Items for each linear probe|no probes",
    "eval_every": "Steps between evaluations|as the recipe has it",
    "eval_rows": "Validation rows in each evaluation|all",
    "open_target": "Training target for a word that a non-matching clause may have",
    "forbidden_target": "Training target for a word that would match the belief",
}


class Published(NamedTuple):
    """A setting as the paper has it. `value` is `ADDITION` if only we have it, or `UNSTATED`."""

    value: Any
    source: str = ""  # where it is from, if not the paper's text
    swept: tuple[Any, ...] = ()  # the values that its appendix tries as well


def searched(choices: Any) -> str:
    if isinstance(choices, list) and not all(type(choice) in (int, float) for choice in choices):
        return f"searched, {' or '.join(map(_shown, choices))}"
    low, high = (
        (min(choices), max(choices)) if isinstance(choices, list) else (choices["low"], choices["high"])
    )
    return _shown(low) if low == high else f"searched, {_shown(low)} to {_shown(high)}"


def _shown(value: Any, unset: str = "") -> str:
    if value is None or isinstance(value, bool):
        return {None: unset or "none", True: "yes", False: "no"}[value]
    if isinstance(value, int | float):
        return f"{value:,}" if isinstance(value, int) else f"{value:.3g}"
    return str(value)


def _settings(plan: Plan, job: Job) -> dict[str, Any]:
    training = job.config
    return {
        "seeds": len({each.seed for each in plan.jobs}),
        "one corpus for all seeds": plan.settings.shared_corpus,
        **training.model_dump(exclude={*_NO_EFFECT, *training.unused}),
        "search trials": job.search and job.search["trials"],
        **{key: searched(choices) for key, choices in (job.search["space"] if job.search else {}).items()},
        **job.measure,
    }


def differences_block(
    plan: Plan,
    corpus_settings: Callable[[Job], dict[str, Any]],
    published: Callable[[Job], Mapping[str, Published]],
    words: Mapping[str, str],
    always: str,
) -> tuple[Block, int]:
    """`published` gives the paper's settings for a job's model. Any that it lacks is an addition of ours.

    `words` describes the study's own settings, as `_WORDS` does those of training.
    """
    ours = dict[str, dict[Any, None]]()
    theirs = dict[str, dict[Published, None]]()
    corpora = ", ".join(sorted({job.corpus for job in plan.jobs}))
    for job in plan.cells.values():
        paper = published(job)
        for key, value in ({"corpora": corpora} | corpus_settings(job) | _settings(plan, job)).items():
            fact = paper.get(key, Published(ADDITION))
            ours.setdefault(key, {})[value] = None
            idle = fact.value in (ADDITION, UNSTATED) and (not value or value == _NEUTRAL.get(key))
            if value != fact.value and not idle:
                theirs.setdefault(key, {})[fact] = None
    rows = []
    for key, facts in theirs.items():
        if not any(set(ours[key]) == set(fact.swept) for fact in facts):
            label, _, unset = {**_WORDS, **words}.get(key, key).partition("|")
            here = "; ".join(_shown(value, unset) for value in ours[key])
            there = "; ".join(dict.fromkeys(_credited(fact, unset) for fact in facts))
            rows.append([label, here, there, "–" if " " in key or key == "corpora" else key])
    rows.sort(key=lambda row: (row[2] == ADDITION, row[2] == UNSTATED))
    count = sum(row[2] not in (ADDITION, UNSTATED) for row in rows)
    lead = (
        f"This departs from the paper’s main experiment in {counted(count, 'setting')}: results may differ."
        if count
        else "Every setting that the paper or its authors’ code gives is the same here."
    )
    text = f"{lead} “Our addition” marks a setting that the paper has no counterpart of. {always}"
    columns = "Setting", "Here", "In the paper", "Name in a study file"
    return Block("How this differs from the paper", text, (), columns, rows, folded=True), count


def _credited(fact: Published, unset: str) -> str:
    return _shown(fact.value, unset) + (f" ({fact.source})" if fact.source else "")
