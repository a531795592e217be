"""The report's figures and tables for the comprehension task, for which the paper has no figures."""

from collections.abc import Iterator

from ..page import Block, cell_names, number, seeds_phrase, spread
from ..plan import Plan
from ..tables import Tables, by_seed, cells
from . import figures
from .dropout import dropout_block, dropout_figures
from .languages import configs, is_symmetric

_LABELS = ("true", "false", "failure")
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


def curve_blocks(plan: Plan, tables: Tables) -> Iterator[Block]:
    rows, names, seeds = tables.measurements, cell_names(plan), seeds_phrase(tables.runs)
    languages = [configs(plan)[cell] for cell, _ in cells(rows)]
    verbs = dict.fromkeys(f"verb={verb}" for config in languages for verb in config.meanings)
    lines = f"Bold lines are means over {seeds}, and faint ones single seeds."
    spellings = " ".join(
        _SPELLINGS[spelling] + f" {_MIRRORS[spelling]}" * all(map(is_symmetric, languages))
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
        figures.by_group(rows, names, [f"label={label}" for label in _LABELS], "correct", "Correct"),
    )
    for cell, own in cells(rows):
        yield Block(
            f"Conditions of {names[cell]}",
            "After the verb, M or N says whether the clause matches the belief, and T, F or U whether the "
            f"world agrees with the clause, contradicts it or is silent. Means over {seeds}, with 95% "
            "intervals where there are several.",
            figures.by_condition(own, 6, 1.65),
            folded=len(names) > 1,
        )


def table_blocks(plan: Plan, tables: Tables) -> Iterator[Block]:
    names, languages, seeds = cell_names(plan), configs(plan), seeds_phrase(tables.runs)
    scores, dropout = [], []
    for cell, rows in cells(tables.measurements):
        groups = [(verb, f"verb={verb}") for verb in languages[cell].meanings]
        for verb, group in (*groups, ("all verbs", "all")):
            correct, baseline = (
                100 * by_seed(rows, group, m) for m in ("test_correct", "verb_only_baseline")
            )
            wrong = (number(100 * by_seed(rows, group, f"{label}_errors").mean(), ".3f") for label in _LABELS)
            scores.append([names[cell], verb, spread(correct), number(baseline.mean()), *wrong])
            if passes := dropout_figures(rows, group):
                dropout.append([names[cell], verb, *passes])
    yield Block(
        "Comprehension test scores beside the baseline",
        f"Percentages of each verb’s test rows, without dropout: means over {seeds}, with the range. The "
        "baseline answers each verb with its commonest label in training. The last three columns divide the "
        "errors by the answer that was given.",
        columns=("Runs", "Verb", "Correct", "Verb-only baseline", *(f"Wrongly “{x}”" for x in _LABELS)),
        rows=scores,
    )
    if dropout:
        columns = "Runs", "Verb", "Minimum", "Mean", "Standard deviation"
        yield dropout_block("Comprehension with dropout on", tables, columns, dropout)
