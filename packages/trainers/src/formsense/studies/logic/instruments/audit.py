"""What the corpus gives away without a neural model: repeats, overlap and baselines."""

from collections.abc import Iterator
from dataclasses import replace

from formsense.logic_corpora import audit, stats

from ...corpora import once
from ...instrument import Block, Instrument, Measurement, Metric, Run
from ...plan import CELL, Job
from ...report.blocks import each_corpus
from ...report.text import mean_of
from ...results import Results, seeds_phrase
from ..design import holds_out


def measure(run: Run) -> Iterator[Measurement]:
    dataset, corpus = run.corpus.parent, run.corpus.name
    for name, each in (stats(dataset)[corpus].connectives or {}).items():
        yield Measurement(
            None, f"connective={name}", "occurrences", each["occurrences"], "the training split"
        )
    for name, value in once(run.corpus, "audit", lambda: audit(dataset)[corpus]).items():
        if value is not None:
            yield Measurement(None, "audit", name, value, "the corpus")


def _baselines(results: Results) -> Iterator[Block]:
    names, lines = results.names, []
    # Model and baselines are averaged over the same runs, and those measured by version 0.1 have no audit.
    runs = results.measurements.assign(audited=results.measurements["group"] == "audit").groupby(
        [*CELL, "seed"]
    )
    audited = results.measurements[runs["audited"].transform("any")]
    for cell, rows in replace(results, measurements=audited).cells.items():
        line = [names[cell]]
        for split in ("validation", "test"):
            line.append(mean_of(rows, split, "perplexity"))
            line += [
                mean_of(rows, "audit", f"{model}_{split}_perplexity") for model in ("ngram", "generator")
            ]
        lines.append([*line, mean_of(rows, "audit", "best_perplexity")])
    held_out = holds_out(results.plan)
    about_test = (
        "The test split has only the structure that was kept out of training and validation. Its sentences "
        "differ in other ways too, such as length, so compare the model with the baselines within a split. "
    )
    if len(audited):
        yield Block(
            "Generalisation to held-out structure" if held_out else "Perplexity against baselines",
            f"Mean perplexity over {seeds_phrase(audited)}. {about_test if held_out else ''}"
            "The n-gram model looks as far back as does best on validation. For syntactic, the "
            "probabilities of the program that generated the corpus score the same sentences, and the last "
            "column is the lowest perplexity that any model can expect on a fresh draw.",
            columns=(
                "Condition",
                *(
                    f"{split}: {model}"
                    for split in ("Validation", "Test")
                    for model in ("model", "n-gram", "generator")
                ),
                "Lowest possible",
            ),
            folded=not held_out,
            rows=lines,
        )


def blocks(results: Results) -> Iterator[Block]:
    yield from _baselines(results)
    shares = [("audit", "train_duplicates"), ("audit", "validation_overlap"), ("corpus", "test_overlap")]
    shares += [("audit", metric) for metric in ("tautologies", "contradictions", "swap_breaks")]
    shares += [("corpus", "worlds_redrawn")]
    audits = [[name, *(mean_of(rows, *s, ".1%") for s in shares)] for name, _, rows in each_corpus(results)]
    yield Block(
        "What the corpora contain",
        "Shares of formulas, compared without synonyms, as means over the seeds’ corpora. Duplicates, "
        "tautologies (always true) and contradictions (never true) are in training, and overlap is with "
        "training. “Swaps that break” is how often putting another connective of the same kind in one place "
        "breaks the corpus’s rule: one cue that a learner has for telling them apart. In informativity, the "
        "given situations, or worlds, are redrawn where the connectives cannot separate them.",
        columns=(
            *("Corpus", "Duplicates", "Validation overlap", "Test overlap", "Tautologies", "Contradictions"),
            *("Swaps that break", "Worlds redrawn"),
        ),
        rows=audits,
        folded=True,
    )


def metrics(job: Job) -> Iterator[Metric]:
    yield Metric("occurrences", "How often a connective occurs in train.", ["connective=…"], better="neither")
    for name in (
        "train",
        "validation",
        "test",
        "contradictions",
        "tautolog",
        "swap",
        "ngram",
        "best",
        "generator",
    ):
        yield Metric(
            f"{name}…",
            "A figure of `formsense-logic audit`, which describes the corpus.",
            ["audit"],
            better="lower" if name in ("ngram", "best", "generator") else "neither",
        )


INSTRUMENT = Instrument("audit", 1, measure, blocks=blocks, metrics=metrics)
