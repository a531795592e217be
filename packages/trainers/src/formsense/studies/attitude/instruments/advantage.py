"""The paper's measure: at how many checkpoints one verb is ahead of another."""

import math
from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from formsense.probing import (
    advantage,
    checkpoint_test,
)

from ...comparisons import ALPHA
from ...instrument import Block, Instrument, Measurement, Metric, Run, validation_curves
from ...plan import Job
from ...report.text import number, p_text, spread
from ...results import Results, by_seed
from .. import findings, paper
from ..contrasts import tests_of
from ..languages import by_task, configs, contrasts, is_exact_null, roles

_PAIRS = ("f>c", "nf>c", "f>nf")


def measure(run: Run) -> Iterator[Measurement]:
    verbs, by_group = roles(run.corpus_settings), defaultdict(list)
    for point in validation_curves(run, ("correct",), ""):
        by_group[point.group].append(point.value)
    for name in _PAIRS if run.corpus_settings.task == "production" else ():
        a, b = (by_group[f"verb={verbs[role]}"] if role in verbs else [] for role in name.split(">"))
        if a and b and not math.isnan(share := advantage(a, b).share):
            yield Measurement(None, name, "advantage", share, "checkpoints that are not tied")
            yield Measurement(
                None, name, "checkpoint_p", checkpoint_test(a, b, rng=run.seed).p_value, "checkpoints"
            )


def rejections(rows: pd.DataFrame) -> tuple[int, int]:
    """The runs in which the paper's test rejects with the factive ahead, and with the contrafactive ahead."""
    shares = by_seed(rows, "f>c", "advantage")[by_seed(rows, "f>c", "checkpoint_p") <= ALPHA]
    return int((shares > 0.5).sum()), int((shares < 0.5).sum())


def _null_block(results: Results) -> Iterator[Block]:
    names, languages, found = results.names, configs(results.plan), []
    for cell, rows in results.cells.items():
        if is_exact_null(results.plan, languages[cell], rows):
            tests, (ahead, behind) = tests_of(results, cell, contrasts(languages[cell])[0]), rejections(rows)
            across = (p_text(tests[q].p_value) if q in tests else "–" for q in ("steps", "area", "cluster"))
            found.append(
                [names[cell], f"{ahead + behind} of {rows['seed'].nunique()}", ahead, behind, *across]
            )
    if found:
        yield Block(
            "The paper’s test where there is no difference",
            "With equal shares, distinct value tokens and a dataset for each seed, the factive and the "
            f"contrafactive are interchangeable, so a sound test rejects {ALPHA:.0%} of the time at most. "
            "The paper’s test is applied to each run’s checkpoints. The last three columns are raw "
            "p-values of the tests across seeds, which take the same runs together.",
            columns=(
                *("Condition", "Paper’s test rejects in", "Factive ahead", "Contrafactive ahead"),
                *("p, steps to criterion", "p, mean correctness", "p, clusters"),
            ),
            rows=found,
            folded=True,
        )


def blocks(results: Results) -> Iterator[Block]:
    if not (own := by_task(results).get("production")):
        return
    yield from findings.blocks(results)
    yield from _null_block(own)
    languages, advantages = configs(results.plan), []
    for cell, rows in own.cells.items():
        row, role = [own.names[cell]], roles(languages[cell])
        published = paper.lookup(paper.ADVANTAGE, cell[0], languages[cell]) or (None,) * 3
        for pair, theirs in zip(_PAIRS, published, strict=True):
            row += [spread(100 * by_seed(rows, pair, "advantage"), ".1f"), number(theirs, ".1f")]
        rejected = f"{sum(rejections(rows))} of {rows['seed'].nunique()}" if {"f", "c"} <= set(role) else "–"
        if len(role) > 1:
            advantages.append([*row, rejected])
    if advantages:
        columns = (name for pair in ("f > c", "nf > c", "f > nf") for name in (pair, f"Paper’s {pair}"))
        yield Block(
            "Advantage beside the paper",
            "The percentage of checkpoints, or evaluations during training, at which one verb is ahead of "
            "another, ties left out (f factive, c contrafactive, nf non-factive): mean and range over "
            f"{own.seeds}. The last column counts the runs in which the paper’s test finds f and c to "
            "differ. That test treats checkpoints as independent and rejects too often; it is here to "
            "replicate the paper, and no conclusion rests on it.",
            columns=("Condition", *columns, "Paper’s test rejects in"),
            rows=advantages,
            folded=True,
        )


def metrics(job: Job) -> Iterator[Metric]:
    if job.corpus_settings.get("task") != "comprehension":
        yield Metric(
            "advantage",
            "The share of untied checkpoints at which the first verb is ahead.",
            _PAIRS,
            better="neither",
        )
        yield Metric(
            "checkpoint_p",
            "The paper's p-value, which counts checkpoints as independent.",
            _PAIRS,
            better="neither",
        )


INSTRUMENT = Instrument("advantage", 1, measure, blocks=blocks, metrics=metrics)
