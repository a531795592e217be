"""The report's figures and tables for the production task, beside the paper's."""

from collections.abc import Iterator

import pandas as pd

from ..page import Block, cell_names, number, p_text, seeds_phrase, spread
from ..plan import Plan
from ..tables import ALPHA, Tables, by_seed, cells
from . import figures, paper
from .compare import AREA, CLUSTER, STEPS, results
from .dropout import dropout_block, dropout_figures
from .languages import configs, contrasts, is_exact_null, is_symmetric, roles


def rejections(rows: pd.DataFrame) -> tuple[int, int]:
    """The runs in which the paper's test rejects with the factive ahead, and with the contrafactive ahead."""
    shares = by_seed(rows, "f>c", "advantage")[by_seed(rows, "f>c", "checkpoint_p") <= ALPHA]
    return int((shares > 0.5).sum()), int((shares < 0.5).sum())


def curve_blocks(plan: Plan, tables: Tables) -> Iterator[Block]:
    rows, names, seeds = tables.measurements, cell_names(plan), seeds_phrase(tables.runs)
    languages = [configs(plan)[cell] for cell, _ in cells(rows)]
    verbs = list(dict.fromkeys(verb for config in languages for verb in config.meanings))
    lines = f"Bold lines are means over {seeds}, and faint ones single seeds."
    mirror = (
        "The task treats the factive and the contrafactive as mirror images, so with equal shares only the "
        "spelling of the input can part them, and value_tokens = “distinct” removes that too. "
    )
    yield Block(
        "Learning curves by verb",
        "The share of validation rows decoded correctly, with no sight of the target. A row counts toward "
        f"every verb that it allows. {mirror * all(map(is_symmetric, languages))}{lines}",
        figures.by_group(rows, names, [f"verb={verb}" for verb in verbs], "correct", "Correct"),
    )
    yield Block(
        "Matching and non-matching clauses",
        "One clause matches the belief, and any other is non-matching, which a guess nearly always is. "
        f"{lines}",
        figures.by_group(rows, names, ["clause=matching", "clause=non-matching"], "correct", "Correct"),
    )
    for cell, own in cells(rows):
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


def _null_block(plan: Plan, tables: Tables) -> Iterator[Block]:
    names, languages, found = cell_names(plan), configs(plan), []
    for cell, rows in cells(tables.measurements):
        if is_exact_null(plan, languages[cell], rows):
            tests, (ahead, behind) = (
                results(tables.comparisons, cell, contrasts(languages[cell])[0]),
                rejections(rows),
            )
            across = (p_text(tests[q].p_value) if q in tests else "–" for q in (STEPS, AREA, CLUSTER))
            found.append(
                [names[cell], f"{ahead + behind} of {rows['seed'].nunique()}", ahead, behind, *across]
            )
    if found:
        yield Block(
            "The paper’s test where there is no difference",
            "With equal shares, distinct value tokens and a dataset for each seed, the factive and the "
            f"contrafactive are interchangeable, so a sound test rejects {ALPHA:.0%} of the time at most. "
            "The paper’s test is applied to each run’s checkpoints. The last three columns are uncorrected "
            "p-values of the tests across seeds, which take the same runs together.",
            columns=(
                *("Runs", "Paper’s test rejects in", "Factive ahead", "Contrafactive ahead"),
                *("p, steps to criterion", "p, mean correctness", "p, clusters"),
            ),
            rows=found,
        )


def table_blocks(plan: Plan, tables: Tables) -> Iterator[Block]:
    yield from _null_block(plan, tables)
    names, languages, seeds = cell_names(plan), configs(plan), seeds_phrase(tables.runs)
    advantages, dropout, preference, errors = [], [], [], []
    for cell, rows in cells(tables.measurements):
        name, config, role = names[cell], languages[cell], roles(languages[cell])
        # With other verbs, a distribution has only its name in common with the paper's.
        corpus = "" if config.verbs else cell[0]
        row = [name]
        for pair, theirs in zip(
            ("f>c", "nf>c", "f>nf"), paper.ADVANTAGE.get(corpus, (None,) * 3), strict=True
        ):
            row += [spread(100 * by_seed(rows, pair, "advantage"), ".1f"), number(theirs, ".1f")]
        rejected = f"{sum(rejections(rows))} of {rows['seed'].nunique()}" if {"f", "c"} <= set(role) else "–"
        if len(role) > 1:
            advantages.append([*row, rejected])

        minima = paper.DROPOUT_MINIMUM.get(corpus, (None,) * len(config.meanings))
        for verb, theirs in zip(config.meanings, minima, strict=True):
            if passes := dropout_figures(rows, f"verb={verb}"):
                dropout.append([name, verb, passes[0], number(theirs, "g"), *passes[1:]])
            shares = [
                by_seed(rows, f"verb={verb}", f"{kind}_errors").mean() for kind in ("verb", "clause", "both")
            ]
            correct = spread(100 * by_seed(rows, f"verb={verb}", "test_correct"))
            errors.append([name, verb, correct, *(number(100 * share, ".3f") for share in shares)])

        mean, sd = (
            100 * by_seed(rows, f"attitude={role.get('f')}", f"dropout_picked_{m}") for m in ("mean", "sd")
        )
        if len(mean) and "c" in role:
            theirs = paper.FACTIVE_PREFERENCE.get(corpus)
            preference.append([name, spread(mean, ".1f"), number(sd.mean(), ".1f"), number(theirs, ".1f")])

    if advantages:
        yield Block(
            "Advantage beside the paper",
            "The percentage of checkpoints at which one verb is ahead of another, ties left out (f factive, "
            f"c contrafactive, nf non-factive): mean and range over {seeds}. The last column counts the runs "
            "in which the paper’s test finds f and c to differ. That test treats checkpoints as "
            "independent and rejects too often; it is here to replicate the paper, and no conclusion rests "
            "on it.",
            columns=(
                "Runs",
                "f > c",
                "Paper",
                "nf > c",
                "Paper",
                "f > nf",
                "Paper",
                "Paper’s test rejects in",
            ),
            rows=advantages,
        )
    if dropout:
        columns = "Runs", "Verb", "Minimum", "Paper’s minimum", "Mean", "Standard deviation"
        yield dropout_block("Correctness with dropout on", tables, columns, dropout)
    if preference:
        yield Block(
            "Verb preference with dropout on",
            "The percentage of factives where more than one verb is right, averaged over each run’s dropout "
            f"passes: mean and range over {seeds}.",
            columns=("Runs", "Factive", "Standard deviation over passes", "Paper"),
            rows=preference,
        )
    yield Block(
        "Test scores and error types",
        f"Percentages of the test rows that allow each verb, without dropout: means over {seeds}, with the "
        "range.",
        columns=("Runs", "Verb", "Correct", "Wrong verb", "Wrong clause", "Both wrong"),
        rows=errors,
    )
