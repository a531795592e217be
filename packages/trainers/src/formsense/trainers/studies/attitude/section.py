"""The attitude study's part of the report."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from formsense.attitude_corpora import AttitudeConfig

from ..departures import differences_block
from ..page import Block, cell_names, tests_block
from ..plan import Job, Plan
from ..tables import CELL, Tables
from . import comprehension, paper, production
from .answer import answer
from .languages import configs, contrasts

__all__ = ["answer", "blocks", "question"]

SOURCE = "“Transformers Learning Contrafactives: Investigation of a Negative Language Universal” (anonymous)"
_TASKS = {"production": production, "comprehension": comprehension}


def question(plan: Plan) -> str:
    tasks = {config.task for config in configs(plan).values()}
    verb = "comprehend" if tasks == {"comprehension"} else "learn"
    return f"Is a contrafactive harder to {verb} than a factive?"


def blocks(plan: Plan, tables: Tables) -> Iterator[Block]:
    languages, rows = configs(plan), tables.measurements
    tasks = pd.Series([languages[cell].task for cell in rows[CELL].itertuples(index=False)], rows.index)
    parts = [(_TASKS[t], tables._replace(measurements=rows[tasks == t])) for t in tasks.unique()]
    yield from _verbs(plan)
    for module, own in parts:
        yield from module.curve_blocks(plan, own)
    others = any(not contrast.main for config in languages.values() for contrast in contrasts(config))
    if len(tables.comparisons):
        yield tests_block(
            plan,
            tables,
            "Each question is corrected over the datasets by Holm’s method, and its intervals hold together "
            "at 95% (90% for equivalence). Steps are known only to the nearest evaluation, so equivalence is "
            "tested only where the margin is at least that coarse, and every curve reaches the criterion."
            + " Pairs other than contrafactive and factive are corrected together, as one question."
            * others,
        )
    for module, own in parts:
        yield from module.table_blocks(plan, own)
    yield differences(plan)


def _verbs(plan: Plan) -> Iterator[Block]:
    languages, names = configs(plan), cell_names(plan)
    if any(config.verbs for config in languages.values()):
        rows = [
            [names[cell], verb, meaning.presupposes, meaning.asserts]
            for cell, config in languages.items()
            for verb, meaning in config.meanings.items()
        ]
        columns = ["Runs", "Verb", "Presupposes", "Asserts"]
        if all(config.verbs == next(iter(languages.values())).verbs for config in languages.values()):
            rows, columns = [row[1:] for row in rows if row[0] == rows[0][0]], columns[1:]
        yield Block(
            "The verbs",
            "These are not the paper’s three. Verbs differ in the conditions that they cover, so a gap "
            "between two that are not mirror images need not come from their meanings alone.",
            columns=columns,
            rows=rows,
        )


def _corpus_settings(job: Job) -> dict[str, Any]:
    config = AttitudeConfig(**job.corpus_settings)
    words, least = config.lexicon.model_dump(exclude_defaults=True), config.min_per_condition
    return config.model_dump(exclude={"seed", "proportions"}) | {
        "min_per_condition": "1 in every 800 rows" if least is None else least,
        "spelling": config.spelling if config.task == "comprehension" else None,
        "verbs": ", ".join(config.meanings),
        "lexicon": f"other words for {', '.join(words)}" if words else "its Table 4",
    }


def differences(plan: Plan) -> Block:
    block = differences_block(
        plan,
        _corpus_settings,
        lambda job: paper.SETTINGS,
        "With any settings, positions are learned, and the model that is scored is the one with the lowest "
        "validation loss.",
    )
    if all(config.task == "comprehension" for config in configs(plan).values()):
        text = "The paper studies only production, so nothing here confirms or contradicts its findings."
        return replace(block, text=text)
    return block
