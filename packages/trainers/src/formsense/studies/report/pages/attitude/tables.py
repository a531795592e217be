"""The attitude study's tables, some of them beside the paper's."""

from collections.abc import Iterator

from formsense.studies.builtin.attitude import paper
from formsense.studies.builtin.attitude.claims import key
from formsense.studies.builtin.attitude.languages import (
    LABELS,
    by_task,
    compared,
    configs,
    is_exact_null,
    roles,
)
from formsense.studies.builtin.attitude.measures.advantage import PAIRS, rejections
from formsense.studies.builtin.attitude.measures.test import ERRORS
from formsense.studies.records.display import Block
from formsense.studies.records.plan import ALPHA
from formsense.studies.records.results import Results, by_seed
from formsense.studies.records.verdict import Tested
from formsense.studies.report.comparisons import why_no_test
from formsense.studies.report.contrasts.words import figures_of
from formsense.studies.report.scores import score_block
from formsense.studies.report.text import listed, number, p_text, sentences, spread

from . import findings
from .answer import STEPS, steps_verdicts


def verbs(results: Results) -> Iterator[Block]:
    languages = configs(results.plan)
    if any(config.verbs for config in languages.values()):
        rows = [
            [results.names[cell], verb, meaning.presupposes, meaning.asserts]
            for cell, config in languages.items()
            for verb, meaning in config.meanings.items()
        ]
        columns = ["Condition", "Verb", "Presupposes", "Asserts"]
        if all(config.verbs == next(iter(languages.values())).verbs for config in languages.values()):
            rows = [row[1:] for row in rows if row[0] == rows[0][0]]
            columns = columns[1:]
        yield Block(
            "The verbs",
            "These are not the paper’s three. Verbs differ in the conditions that they cover, so a gap "
            "between two that are not mirror images need not come from their meanings alone.",
            columns=columns,
            rows=rows,
        )


def _dashes(tests: list[Tested]) -> str:
    reasons = dict.fromkeys(why_no_test(test) for test in tests if test.powerless)
    return f"A gap has no p-value where there are {', or '.join(reasons)}." if reasons else ""


def steps(results: Results) -> Iterator[Block]:
    rows = []
    tests = []
    for pair, verdicts in steps_verdicts(results).items():
        rows.append([f"{pair.verb} and {pair.reference}"])
        for cell, verdict in verdicts.items():
            equal = p_text(verdict.equivalence.p_adjusted) if verdict.equivalence else "–"
            margin = f"±{verdict.margin:{STEPS}}"
            rows.append([results.names[cell], *figures_of(verdict, STEPS), margin, equal])
            tests.append(verdict.test)
    if rows:
        text = (
            f"How many training steps each verb takes to reach the criterion, as means over {results.seeds}. "
            "A run that never gets there counts as its last step. The gap is the first verb minus the second."
        )
        text = sentences(text, _dashes(tests))
        columns = (
            *("Condition", "First verb", "Second verb", "Gap", "95% interval", "Corrected p"),
            *("Margin", "p, inside the margin"),
        )
        # Of one condition, the answer has said it all.
        yield Block("Steps to criterion", text, columns=columns, rows=rows, folded=len(rows) == 2)


def _null_block(results: Results) -> Iterator[Block]:
    languages = configs(results.plan)
    found = []
    tests = []
    for cell, rows in results.cells.items():
        if is_exact_null(results.plan, languages[cell], rows):
            ahead, behind = rejections(rows)
            pair = compared(languages[cell])[0]
            own = [results.verdicts(key(name, pair)).get(cell) for name in ("steps", "area", "cluster")]
            across = [p_text(each.test.p_value) if each else "–" for each in own]
            tests += [each.test for each in own if each]
            found.append(
                [results.names[cell], f"{ahead + behind} of {rows['seed'].nunique()}", ahead, behind, *across]
            )
    if found:
        text = (
            "With equal shares, distinct value tokens and a dataset for each seed, the factive and the "
            f"contrafactive are interchangeable, so a sound test rejects {ALPHA:.0%} of the time at most. "
            "The paper’s test is applied to each run’s checkpoints. The last three columns are raw "
            "p-values of the tests across seeds, which take the same runs together."
        )
        yield Block(
            "The paper’s test where there is no difference",
            sentences(text, _dashes(tests)),
            columns=(
                *("Condition", "Paper’s test rejects in", "Factive ahead", "Contrafactive ahead"),
                *("p, steps to criterion", "p, mean correctness", "p, clusters"),
            ),
            rows=found,
            folded=True,
        )


def advantages(results: Results) -> Iterator[Block]:
    if not (own := by_task(results).get("production")):
        return
    yield from findings.blocks(results)
    yield from _null_block(own)
    languages = configs(results.plan)
    lines = []
    for cell, rows in own.cells.items():
        row = [own.names[cell]]
        role = roles(languages[cell])
        published = paper.lookup(paper.ADVANTAGE, cell[0], languages[cell]) or (None,) * 3
        for pair, theirs in zip(PAIRS, published, strict=True):
            row += [spread(100 * by_seed(rows, pair, "advantage"), ".1f"), number(theirs, ".1f")]
        rejected = f"{sum(rejections(rows))} of {rows['seed'].nunique()}" if {"f", "c"} <= set(role) else "–"
        if len(role) > 1:
            lines.append([*row, rejected])
    if lines:
        columns = (name for pair in ("f > c", "nf > c", "f > nf") for name in (pair, f"Paper’s {pair}"))
        yield Block(
            "Advantage beside the paper",
            "The percentage of checkpoints, or evaluations during training, at which one verb is ahead of "
            "another, ties left out (f factive, c contrafactive, nf non-factive): mean and range over "
            f"{own.seeds}. The last column counts the runs in which the paper’s test finds f and c to "
            "differ. That test treats checkpoints as independent and rejects too often; it is here to "
            "replicate the paper, and no conclusion rests on it.",
            columns=("Condition", *columns, "Paper’s test rejects in"),
            rows=lines,
            folded=True,
        )


def test_scores(results: Results) -> Iterator[Block]:
    for task, own in by_task(results).items():
        if task == "production":
            title = "Test scores and error types"
            text = "A row counts toward every verb that it allows."
            headings = ["Wrong verb", "Wrong clause", "Both wrong"]
        else:
            title = "Comprehension test scores beside the baseline"
            text = "The baseline answers each verb with its commonest label in training."
            headings = [f"Wrongly “{label}”" for label in LABELS]
        errors = {f"{kind}_errors": heading for kind, heading in zip(ERRORS[task], headings, strict=True)}
        text = f"Shares of the test rows, without dropout. {text}"
        yield from score_block(
            own, ["test_correct"], title, text, drawn=[], more=errors, form=".4f", folded=True
        )


def dropout(results: Results) -> Iterator[Block]:
    for task, own in by_task(results).items():
        yield from _correctness(own, task == "production")
        if task == "production":
            yield from _preference(own)


def _correctness(results: Results, production: bool) -> Iterator[Block]:
    languages = configs(results.plan)
    lines = []
    for cell, rows in results.cells.items():
        groups = [(verb, f"verb={verb}") for verb in languages[cell].meanings]
        minima = paper.lookup(paper.DROPOUT_MINIMUM, cell[0], languages[cell])
        for place, (verb, group) in enumerate(groups if production else (*groups, ("all verbs", "all"))):
            low, mean, sd = (
                100 * by_seed(rows, group, f"dropout_correct_{m}") for m in ("min", "mean", "sd")
            )
            if len(mean):
                ours = [number(x, ".3f") for x in (low.min(), mean.mean(), sd.mean())]
                theirs = [number(minima and minima[place], ".3f")] if production else []
                lines.append([results.names[cell], verb, ours[0], *theirs, *ours[1:]])
    if lines:
        over = listed(
            results.measurements.query("metric == 'dropout_correct_mean'")["averaged_over"].unique()
        )
        theirs = ["Paper’s minimum"] if production else []
        yield Block(
            f"{'Correctness' if production else 'Comprehension'} with dropout on",
            f"Percent correct in {over}. The minimum is over all passes and seeds; the mean and the standard "
            f"deviation are over one run’s passes, then averaged over {results.seeds}.",
            columns=("Condition", "Verb", "Minimum", *theirs, "Mean", "Standard deviation"),
            rows=lines,
            folded=True,
        )


def _preference(results: Results) -> Iterator[Block]:
    languages = configs(results.plan)
    preference = []
    for cell, rows in results.cells.items():
        name = results.names[cell]
        role = roles(languages[cell])
        mean, sd = (
            100 * by_seed(rows, f"attitude={role.get('f')}", f"dropout_picked_{m}") for m in ("mean", "sd")
        )
        if len(mean) and "c" in role:
            theirs = paper.lookup(paper.FACTIVE_PREFERENCE, cell[0], languages[cell])
            preference.append([name, spread(mean, ".1f"), number(sd.mean(), ".1f"), number(theirs, ".1f")])
    if preference:
        yield Block(
            "Verb preference with dropout on",
            "The percentage of factives where more than one verb is right, averaged over each run’s dropout "
            f"passes: mean and range over {results.seeds}.",
            columns=("Condition", "Factive", "Standard deviation over passes", "Paper’s factive"),
            rows=preference,
            folded=True,
        )
