"""The attitude study's part of the report."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from ..page import (
    Block,
    cell_names,
    differences_block,
    listed,
    number,
    p_text,
    seeds_phrase,
    spread,
    tests_block,
)
from ..plan import Plan
from ..tables import ALPHA, CELL, TOO_FEW, Tables, by_seed, cells
from . import figures, paper
from .compare import CENSORED, CLUSTER, COARSE, EQUIVALENCE, STEPS
from .design import VERBS

QUESTION = "Is a contrafactive harder to learn than a factive?"
SOURCE = "“Transformers Learning Contrafactives: Investigation of a Negative Language Universal” (anonymous)"


def _verdict(tests: dict[str, Any]) -> tuple[str, str]:
    """What the tests of one dataset show, and the figures behind it."""
    steps, equal = tests[STEPS], tests.get(EQUIVALENCE)
    effect = f"{steps.effect:+.0f} steps"
    if equal and equal.p_adjusted <= ALPHA:
        verdict = "No, the two took equally long"
        if steps.p_adjusted <= ALPHA:
            verdict = "There is a gap, but too small to count,"
        return verdict, f"{effect}, equivalence p = {p_text(equal.p_adjusted)}"
    if steps.p_adjusted <= ALPHA:
        verdict = "Yes, it took longer" if steps.effect > 0 else "No, it was learned sooner"
        return verdict, f"{effect}, corrected p = {p_text(steps.p_adjusted)}"
    if CENSORED in steps.note:
        return "Training was too short to tell", "not every run reached the criterion"
    if steps.note.startswith(TOO_FEW):
        return "There are too few seeds to tell", effect
    if COARSE in steps.note:
        return "No gap was found, with evaluations too far apart to rule one out,", effect
    return (
        "A difference was neither found nor ruled out",
        f"{effect}, interval {steps.low:.0f} to {steps.high:.0f}",
    )


def answer(plan: Plan, tables: Tables) -> str:
    names, verdicts, differing = cell_names(plan), defaultdict(list), []
    for cell, rows in tables.comparisons.groupby(CELL, sort=False):
        tests = {row.question: row for row in rows.itertuples()}
        steps = tests[STEPS]
        verdict, detail = _verdict(tests)
        verdicts[verdict].append((names[cell], detail))
        if CLUSTER in tests and tests[CLUSTER].p_adjusted <= ALPHA < steps.p_adjusted:
            differing.append(names[cell])
    if not verdicts:
        return "These datasets lack one of the two verbs, so they cannot say."
    sentences = [
        f"{verdict} on {listed(f'{name} ({detail})' if len(found) <= 3 else name for name, detail in found)}."
        for verdict, found in verdicts.items()
    ]
    criteria, margins = (
        listed(dict.fromkeys(f"{100 * job.measure[key]:g}%" for job in plan.jobs))
        for key in ("criterion", "margin")
    )
    sentences.append(
        f"The measure is the contrafactive’s extra steps to {criteria} correct, over "
        f"{seeds_phrase(tables.runs)}; a gap within {margins} counts as none."
    )
    if differing:
        sentences.append(f"Along the way the two verbs’ curves do differ on {listed(differing)}.")
    uneven = [
        names[cell]
        for cell, rows in cells(tables.measurements)
        if abs(by_seed(rows, "verb=factive", "share") - by_seed(rows, "verb=contrafactive", "share")).mean()
        > 0.01
    ]
    if uneven:
        sentences.append(
            f"The two verbs are not equally frequent in {listed(uneven)}, which alone can make a gap."
        )
    if plan.settings.shared_corpus:
        sentences.append("All seeds share one sample of each dataset, so this speaks of that sample alone.")
    return " ".join(sentences)


def blocks(plan: Plan, tables: Tables) -> Iterator[Block]:
    rows, names, seeds = tables.measurements, cell_names(plan), seeds_phrase(tables.runs)
    lines = f"Bold lines are means over {seeds}, and faint ones single seeds."
    yield Block(
        "Learning curves by verb",
        "The share of validation rows decoded correctly, with no sight of the target. A row counts toward "
        "every verb that it allows. The task treats the two presupposing verbs as mirror images, so with "
        "equal shares only the spelling of the input can part them, and value_tokens = “distinct” removes "
        f"that too. {lines}",
        figures.by_group(rows, names, [f"verb={verb}" for verb in VERBS], "correct", "Correct"),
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
            figures.by_condition(own),
            folded=len(names) > 1,
        )
    if (rows["metric"] == "picked").any():
        yield Block(
            "Verb preference over training",
            f"Which verb the model picks where a factive and a contrafactive are both right. {lines}",
            figures.by_group(rows, names, [f"attitude={verb}" for verb in VERBS], "picked", "Share picked"),
        )
    yield tests_block(
        plan,
        tables,
        "Each question is corrected over the datasets by Holm’s method, and its intervals hold together at "
        "95% (90% for equivalence). Steps are known only to the nearest evaluation, so equivalence is "
        "tested only where the margin is at least that coarse, and every curve reaches the criterion.",
    )
    yield from _tables(plan, tables)
    yield differences_block(
        plan,
        "With any settings, every condition has a minimum number of rows, positions are learned, and the "
        "model that is scored is the one with the lowest validation loss.",
    )


def _tables(plan: Plan, tables: Tables) -> Iterator[Block]:
    names, seeds = cell_names(plan), seeds_phrase(tables.runs)
    advantages, dropout, preference, errors = [], [], [], []
    for cell, rows in cells(tables.measurements):
        name, corpus = names[cell], cell[0]
        row = [name]
        for pair, theirs in zip(
            ("f>c", "nf>c", "f>nf"), paper.ADVANTAGE.get(corpus, (None,) * 3), strict=True
        ):
            row += [spread(100 * by_seed(rows, pair, "advantage"), ".1f"), number(theirs, ".1f")]
        p_values = by_seed(rows, "f>c", "checkpoint_p")
        advantages.append([*row, f"{(p_values <= ALPHA).sum()} of {rows['seed'].nunique()}"])

        for verb, theirs in zip(VERBS, paper.DROPOUT_MINIMUM.get(corpus, (None,) * 3), strict=True):
            low, mean, sd = (
                100 * by_seed(rows, f"verb={verb}", f"dropout_correct_{m}") for m in ("min", "mean", "sd")
            )
            if len(mean):
                dropout.append(
                    [name, verb, *(number(x, ".3f") for x in (low.min(), theirs, mean.mean(), sd.mean()))]
                )
            shares = [
                by_seed(rows, f"verb={verb}", f"{kind}_errors").mean() for kind in ("verb", "clause", "both")
            ]
            correct = spread(100 * by_seed(rows, f"verb={verb}", "test_correct"))
            errors.append([name, verb, correct, *(number(100 * share, ".3f") for share in shares)])

        mean, sd = (100 * by_seed(rows, "attitude=factive", f"dropout_picked_{m}") for m in ("mean", "sd"))
        if len(mean):
            theirs = paper.FACTIVE_PREFERENCE.get(corpus)
            preference.append([name, spread(mean, ".1f"), number(sd.mean(), ".1f"), number(theirs, ".1f")])

    yield Block(
        "Advantage beside the paper",
        "The percentage of checkpoints at which one verb is ahead of another, ties left out (f factive, c "
        f"contrafactive, nf non-factive): mean and range over {seeds}. The last column counts the runs in "
        "which the paper’s test finds f and c to differ. That test treats checkpoints as independent and "
        "rejects too often; it is here to replicate the paper, and no conclusion rests on it.",
        columns=("Runs", "f > c", "Paper", "nf > c", "Paper", "f > nf", "Paper", "Paper’s test rejects in"),
        rows=advantages,
    )
    if dropout:
        over = listed(tables.measurements.query("metric == 'dropout_correct_mean'")["averaged_over"].unique())
        yield Block(
            "Correctness with dropout on",
            f"Percent correct in {over}. The minimum is over all passes and seeds; the mean and the standard "
            f"deviation are over one run’s passes, then averaged over {seeds}.",
            columns=("Runs", "Verb", "Minimum", "Paper’s minimum", "Mean", "Standard deviation"),
            rows=dropout,
        )
    if preference:
        yield Block(
            "Verb preference with dropout on",
            "The percentage of factives where a contrafactive is right too, averaged over each run’s dropout "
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
