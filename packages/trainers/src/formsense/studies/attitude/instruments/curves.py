"""Correctness on the validation split during training, by verb and by condition."""

from collections.abc import Iterable, Iterator

from ...instrument import Block, Instrument, Measurement, Metric, Run, validation_curves
from ...plan import Job
from ...results import Results, by_cell
from .. import figures
from ..contrasts import compare
from ..languages import LABELS, by_task, configs, is_symmetric, planned_groups

_SPELLINGS = {
    "polarity": "Under the spelling “polarity”, the world contradicts a clause by saying that it fails.",
    "substitution": "Under the spelling “substitution”, the world contradicts a clause by changing one of "
    "its words.",
}
_MIRRORS = {
    "polarity": "The factive and the contrafactive are then mirror images: with equal shares, neither can "
    "be harder.",
    "substitution": "A contrafactive then needs the world to differ from its clause, and a factive needs "
    "them to be the same, so the spelling alone can make a gap.",
}


def measure(run: Run) -> Iterable[Measurement]:
    return validation_curves(run, ("correct", "picked"), "validation rows")


def blocks(results: Results) -> Iterator[Block]:
    for task, own in by_task(results).items():
        yield from _production(own) if task == "production" else _comprehension(own)


def _production(results: Results) -> Iterator[Block]:
    rows, names, seeds = results.measurements, results.names, results.seeds
    languages = [configs(results.plan)[cell] for cell, _ in by_cell(rows)]
    verbs = list(dict.fromkeys(verb for config in languages for verb in config.meanings))
    lines = f"Bold lines are means over {seeds}, and faint ones single seeds."
    mirror = (
        "The task treats the factive and the contrafactive as mirror images, so with equal shares only the "
        "spelling of the input can part them, and value_tokens = “distinct” removes that too. "
    )
    yield Block(
        "Learning curves by verb",
        "The share of validation rows decoded correctly, with no sight of the target. A row counts toward "
        f"every verb that it allows. {mirror if all(map(is_symmetric, languages)) else ''}{lines}",
        figures.by_group(rows, names, [f"verb={verb}" for verb in verbs], "correct", "Correct"),
    )
    yield Block(
        "Matching and non-matching clauses",
        "One clause matches the belief, and any other is non-matching, which a guess nearly always is. "
        f"{lines}",
        figures.by_group(rows, names, ["clause=matching", "clause=non-matching"], "correct", "Correct"),
    )
    for cell, own in by_cell(rows):
        yield Block(
            f"Conditions of {names[cell]}",
            "The letters give the belief’s relation to the world (compatible, incompatible, unknown), then "
            "the value that the ascription must have (true, false, presupposition failure), then that of "
            f"its clause (true, false, unknown). Means over {seeds}, with 95% intervals where there are "
            "several.",
            figures.by_condition(own, 7, 1.4),
            folded=len(names) > 1,
        )
    if (rows["metric"] == "picked").any():
        yield Block(
            "Verb preference over training",
            f"Which verb the model picks where more than one is right. {lines}",
            figures.by_group(rows, names, [f"attitude={verb}" for verb in verbs], "picked", "Share picked"),
        )


def _comprehension(results: Results) -> Iterator[Block]:
    rows, names, seeds = results.measurements, results.names, results.seeds
    languages = [configs(results.plan)[cell] for cell, _ in by_cell(rows)]
    verbs = dict.fromkeys(f"verb={verb}" for config in languages for verb in config.meanings)
    lines = f"Bold lines are means over {seeds}, and faint ones single seeds."
    spellings = " ".join(
        _SPELLINGS[spelling] + (f" {_MIRRORS[spelling]}" if all(map(is_symmetric, languages)) else "")
        for spelling in dict.fromkeys(config.spelling for config in languages)
    )
    yield Block(
        "Comprehension by verb",
        "The model reads a belief, the world and an ascription, and says whether the ascription is true, "
        f"false or a presupposition failure. This is the share of validation rows that it gets right. "
        f"{spellings} {lines} The grey dotted line is a baseline that sees only the verb.",
        figures.by_group(rows, names, list(verbs), "correct", "Correct", show_baseline=True),
    )
    yield Block(
        "Comprehension by label",
        "The same rows, by the right answer. Telling a failure takes the verb and the world; telling true "
        f"from false takes a comparison of the clause with the belief. {lines}",
        figures.by_group(rows, names, [f"label={label}" for label in LABELS], "correct", "Correct"),
    )
    for cell, own in by_cell(rows):
        yield Block(
            f"Conditions of {names[cell]}",
            "After the verb, M or N says whether the clause matches the belief, and T, F or U whether the "
            f"world agrees with the clause, contradicts it or is silent. Means over {seeds}, with 95% "
            "intervals where there are several.",
            figures.by_condition(own, 6, 1.65),
            folded=len(names) > 1,
        )


def metrics(job: Job) -> Iterator[Metric]:
    yield Metric(
        "correct", "The share of validation rows decoded correctly.", planned_groups(job), curve=True
    )
    if job.corpus_settings.get("task") != "comprehension":
        yield Metric("picked", "How often a word is chosen where several are right.", ["…"], curve=True)


INSTRUMENT = Instrument("curves", 1, measure, compare, blocks, metrics=metrics)
