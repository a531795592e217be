"""The verbs, and each one's share of the dataset."""

from collections.abc import Iterator

from formsense.attitude_corpora import stats

from ...instrument import Block, Instrument, Measurement, Metric, Run
from ...plan import Job
from ...results import Results
from ..languages import configs


def measure(run: Run) -> Iterator[Measurement]:
    described = stats(run.corpus.parent)[run.corpus.name]
    for verb, rows in described["verbs"].items():
        yield Measurement(None, f"verb={verb}", "share", rows / described["size"], "all rows of the dataset")


def blocks(results: Results) -> Iterator[Block]:
    languages, names = configs(results.plan), results.names
    if any(config.verbs for config in languages.values()):
        rows = [
            [names[cell], verb, meaning.presupposes, meaning.asserts]
            for cell, config in languages.items()
            for verb, meaning in config.meanings.items()
        ]
        columns = ["Condition", "Verb", "Presupposes", "Asserts"]
        if all(config.verbs == next(iter(languages.values())).verbs for config in languages.values()):
            rows, columns = [row[1:] for row in rows if row[0] == rows[0][0]], columns[1:]
        yield Block(
            "The verbs",
            "These are not the paper’s three. Verbs differ in the conditions that they cover, so a gap "
            "between two that are not mirror images need not come from their meanings alone.",
            columns=columns,
            rows=rows,
        )


def metrics(job: Job) -> list[Metric]:
    return [Metric("share", "A verb's share of the dataset's rows.", ["verb=…"], better="neither")]


INSTRUMENT = Instrument("shares", 1, measure, blocks=blocks, metrics=metrics)
