"""Whether the sentences that a model writes are well formed, satisfiable and true."""

from collections.abc import Iterator

from formsense import trainers
from formsense.logic_corpora import find_constraint, score

from ...instrument import Block, Instrument, Measurement, Metric, Run, causal_only
from ...plan import Job
from ...report.text import number
from ...results import Results, by_seed
from .. import paper
from ..design import holds_out, own_connectives


def measure(run: Run) -> Iterator[Measurement]:
    count = run.settings.samples
    drawn = trainers.sample(run.folder, count, max_tokens=run.settings.max_tokens, seed=run.seed)
    ended = [text for text, capped in zip(drawn.sentences, drawn.capped, strict=True) if not capped]
    yield Measurement(None, "samples", "capped", sum(drawn.capped) / count, f"{count} samples")
    scored = score(ended, grounded=find_constraint(run.corpus.name).grounded, language=run.corpus_settings)
    for name in ("well_formed", "satisfiable", "true"):
        if ended and (share := getattr(scored, f"{name}_share")) is not None:
            yield Measurement(None, "samples", name, share, f"{len(ended)} samples that ended")


def blocks(results: Results) -> Iterator[Block]:
    names, lines = results.names, []
    held_out = holds_out(results.plan)
    published = {} if held_out or own_connectives(results.plan) else paper.LANGUAGE_MODELLING
    about_test = (
        "Where structure is held out, the test split has only that."
        if held_out
        else "Test sentences can recur in training, and informativity’s are shorter than the paper’s."
    )
    for cell, rows in results.cells.items():
        if not (rows["group"] == "samples").any():
            continue
        ours = [by_seed(rows, "test", "perplexity").mean()]
        ours += [
            100 * by_seed(rows, "samples", m).mean() for m in ("well_formed", "satisfiable", "true", "capped")
        ]
        theirs = published.get(cell[:2], (None,) * 3)
        paired = [value for pair in zip(ours, theirs, strict=False) for value in pair]
        lines.append([names[cell], *(number(value, ".1f") for value in (*paired, *ours[3:]))])
    if not lines:
        return
    yield Block(
        "Language modelling beside the paper",
        f"Means over {results.seeds}. Perplexity is on the test split, and is comparable only "
        "at the paper’s 5,000 symbols. Each model also writes sample sentences. %Syn is the share of the "
        "finished ones that are well formed, and %Sem the share that can be true as well. %True is the share "
        "of those same samples, malformed ones included, that are well formed, give each of their symbols "
        "one value, and are true under those values. Samples that hit the length cap are counted apart, as "
        f"%Capped. {about_test} The authors’ code stopped samples at 30 tokens, which may have lowered their "
        "shares.",
        columns=(
            "Condition",
            "Perplexity",
            "Paper’s perplexity",
            "%Syn",
            "Paper’s %Syn",
            "%Sem",
            "Paper’s %Sem",
            "%True",
            "%Capped",
        ),
        folded=True,
        rows=lines,
    )


def metrics(job: Job) -> Iterator[Metric]:
    yield Metric(
        "capped",
        "The share of sampled sentences that were cut off at max_tokens.",
        ["samples"],
        better="lower",
    )
    yield Metric(
        "well_formed",
        "The share of the samples that ended which are grammatical.",
        ["samples"],
        better="higher",
    )
    yield Metric(
        "satisfiable", "The share of the samples that ended which can be true.", ["samples"], better="higher"
    )
    if find_constraint(job.corpus).grounded:
        yield Metric(
            "true",
            "The share of the samples that ended which their own values make true.",
            ["samples"],
            better="higher",
        )


INSTRUMENT = Instrument("samples", 1, measure, blocks=blocks, skip=causal_only, metrics=metrics)
