"""Correctness and verb preference over many passes with dropout left on, as in the paper."""

from collections.abc import Iterator

import numpy as np

from formsense import trainers

from ...instrument import Block, Instrument, Measurement, Metric, Run
from ...plan import Job
from ...report.text import listed, number, spread
from ...results import Results, by_seed
from .. import paper
from ..languages import by_task, configs, roles


def measure(run: Run) -> Iterator[Measurement]:
    count, rows = run.settings.dropout_passes, run.settings.dropout_rows
    if not count:
        return
    passes = trainers.dropout_passes(run.folder, run.corpus, passes=count, rows=rows, seed=run.seed)
    over = f"{len(passes)} dropout passes of {passes[0]['rows']['all']:.0f} test rows"
    for metric in ("correct", "picked"):
        for group in passes[0].get(metric, {}):
            if not group.startswith("condition="):
                values = np.array([scores[metric][group] for scores in passes])
                summary = {"min": values.min(), "mean": values.mean(), "max": values.max()}
                summary |= {"sd": values.std(ddof=1)} if len(values) > 1 else {}
                for name, value in summary.items():
                    yield Measurement(None, group, f"dropout_{metric}_{name}", float(value), over)


def blocks(results: Results) -> Iterator[Block]:
    for task, own in by_task(results).items():
        yield from _correctness(own, task == "production")
        if task == "production":
            yield from _preference(own)


def _correctness(results: Results, production: bool) -> Iterator[Block]:
    languages, lines = configs(results.plan), []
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
    languages, preference = configs(results.plan), []
    for cell, rows in results.cells.items():
        name, role = results.names[cell], roles(languages[cell])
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


def metrics(job: Job) -> Iterator[Metric]:
    if job.measure["dropout_passes"]:
        for name in ("correct", "picked"):
            yield Metric(
                f"dropout_{name}_…",
                f"The min, mean, max or sd of {name} over passes with dropout on.",
                ["…"],
                better="neither",
            )


INSTRUMENT = Instrument("dropout", 1, measure, blocks=blocks, metrics=metrics)
