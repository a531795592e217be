"""Correctness on the validation split during training, by verb and by condition."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from ...instrument import Block, Instrument, Measurement, Metric, Run, validation_curves
from ...plan import Job
from ...report.text import interval, number, p_text
from ...results import Results
from .. import figures
from ..contrasts import STEPS, compare, margin_of, steps_of, tests_of
from ..languages import BASELINES, LABELS, by_task, configs, contrasts, is_symmetric, planned_groups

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
    yield from _steps(results)
    for task, own in by_task(results).items():
        yield from _production(own) if task == "production" else _comprehension(own)


def _steps(results: Results) -> Iterator[Block]:
    languages, tested = configs(results.plan), defaultdict(list)
    for cell in results.cells:
        for contrast in contrasts(languages[cell]):
            if test := tests_of(results, cell, contrast).get("steps"):
                means = (number(own.mean(), STEPS) for own in steps_of(results, cell, contrast))
                gap = number(test.effect, f"+{STEPS}"), interval(test.low, test.high, STEPS)
                margin = f"±{margin_of(results, cell, contrast):{STEPS}}"
                tested[contrast].append([results.names[cell], *means, *gap, p_text(test.p_adjusted), margin])
    if tested:
        yield Block(
            "Steps to criterion",
            f"How many training steps each verb takes to reach the criterion, as means over {results.seeds}. "
            "A run that never gets there counts as its last step. The gap is the first verb minus the "
            "second.",
            columns=(
                "Condition",
                "First verb",
                "Second verb",
                "Gap",
                "95% interval",
                "Corrected p",
                "Margin",
            ),
            rows=[row for c, own in tested.items() for row in ([f"{c.verb} and {c.reference}"], *own)],
            folded=sum(map(len, tested.values())) == 1,  # the answer has said it all
        )


def _production(results: Results) -> Iterator[Block]:
    languages = [config for cell, config in configs(results.plan).items() if cell in results.cells]
    verbs = list(dict.fromkeys(verb for config in languages for verb in config.meanings))
    mirror = (
        "The task treats the factive and the contrafactive as mirror images, so with equal shares only the "
        "spelling of the input can part them. The setting value_tokens = “distinct” removes that too."
    )
    yield figures.by_group(
        results,
        "Learning curves by verb",
        "The share of validation rows for which the model writes a right ascription. A row counts toward "
        f"every verb that it allows. {mirror if all(map(is_symmetric, languages)) else ''}",
        [f"verb={verb}" for verb in verbs],
    )
    yield figures.by_group(
        results,
        "Matching and non-matching clauses",
        "A matching clause states the belief. Any other is non-matching, as a guess nearly always is.",
        ["clause=matching", "clause=non-matching"],
        folded=True,
    )
    yield figures.by_condition(
        results,
        "Production by kind of row",
        "The letters give the belief’s relation to the world (compatible, incompatible, unknown), then "
        "the value that the ascription must have (true, false, presupposition failure), then that of "
        "its clause (true, false, unknown).",
    )
    if (results.measurements["metric"] == "picked").any():
        yield figures.by_group(
            results,
            "Verb preference over training",
            "Which verb the model picks where more than one is right.",
            [f"attitude={verb}" for verb in verbs],
            metric="picked",
            folded=True,
        )


def _comprehension(results: Results) -> Iterator[Block]:
    languages = [config for cell, config in configs(results.plan).items() if cell in results.cells]
    verbs = dict.fromkeys(f"verb={verb}" for config in languages for verb in config.meanings)
    spellings = " ".join(
        _SPELLINGS[spelling] + (f" {_MIRRORS[spelling]}" if all(map(is_symmetric, languages)) else "")
        for spelling in dict.fromkeys(config.spelling for config in languages)
    )
    text = f"The share of validation rows that the model gets right. {spellings}"
    yield figures.by_group(results, "Comprehension by verb", text, list(verbs), baseline="verb_only_baseline")
    yield figures.by_group(
        results,
        "Comprehension by label",
        "The same rows, by the right answer. Telling a failure takes the verb and the world; telling true "
        "from false takes a comparison of the clause with the belief.",
        [f"label={label}" for label in LABELS],
        folded=True,
    )
    yield figures.by_condition(
        results,
        "Comprehension by kind of row",
        "After the verb, M or N says whether the clause matches the belief, and T, F or U whether the "
        "world agrees with the clause, contradicts it or is silent.",
    )


def metrics(job: Job) -> Iterator[Metric]:
    meaning = "The share of validation rows that the model gets right."
    yield Metric("correct", meaning, planned_groups(job), curve=True, baselines=BASELINES, better="higher")
    if job.corpus_settings.get("task") != "comprehension":
        yield Metric(
            "picked",
            "How often a word is chosen where several are right.",
            ["…"],
            curve=True,
            better="neither",
        )


INSTRUMENT = Instrument("curves", 1, measure, compare, blocks, metrics=metrics)
