"""The table of where a study's settings depart from those of its paper."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ..instrument import Block
from ..plan import Job, Plan, typical_config
from .blocks import counted

ADDITION, UNSTATED = "our addition", "not stated"
_NO_EFFECT = {"seed", "architecture", "gpu_bf16", "gpu_compile", "snapshots", "transformers_config"}
_NEUTRAL = {"recipe": "paper", "attention_gain": 1}  # values at which a setting of ours adds nothing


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


def _shown(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return {None: "not set", True: "yes", False: "no"}[value]
    if isinstance(value, int | float):
        return f"{value:,}" if isinstance(value, int) else f"{value:.3g}"
    return str(value)


def _settings(plan: Plan, job: Job) -> dict[str, Any]:
    training = typical_config(job.training, job.search)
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
    always: str,
) -> tuple[Block, int]:
    """`published` gives the paper's settings for a job's model. Any that it lacks is an addition of ours."""
    ours, theirs = dict[str, dict[Any, None]](), dict[str, dict[Published, None]]()
    corpora = ", ".join(sorted({job.corpus for job in plan.jobs}))
    for job in plan.cells.values():
        paper = published(job)
        for key, value in ({"corpora": corpora} | corpus_settings(job) | _settings(plan, job)).items():
            fact = paper.get(key, Published(ADDITION))
            ours.setdefault(key, {})[value] = None
            idle = fact.value in (ADDITION, UNSTATED) and (not value or value == _NEUTRAL.get(key))
            if value != fact.value and not idle:
                theirs.setdefault(key, {})[fact] = None
    rows = [
        [key, "; ".join(map(_shown, ours[key])), "; ".join(dict.fromkeys(map(_credited, facts)))]
        for key, facts in theirs.items()
        if not any(set(ours[key]) == set(fact.swept) for fact in facts)
    ]
    rows.sort(key=lambda row: (row[2] == ADDITION, row[2] == UNSTATED))
    count = sum(row[2] not in (ADDITION, UNSTATED) for row in rows)
    lead = (
        f"This departs from the paper’s main experiment in {counted(count, 'setting')}: results may differ."
        if count
        else "Every setting that the paper or its authors’ code gives is the same here."
    )
    text = f"{lead} “Our addition” marks a setting that the paper has no counterpart of. {always}"
    return Block("How this differs from the paper", text, None, ("Setting", "Here", "Paper"), rows), count


def _credited(fact: Published) -> str:
    return _shown(fact.value) + (f" ({fact.source})" if fact.source else "")
