"""Whether the sentences that a model writes are well formed, satisfiable and true."""

from collections.abc import Iterator

from formsense import trainers
from formsense.logic_corpora import find_constraint, score
from formsense.studies.records.instrument import Instrument, causal_only
from formsense.studies.records.metric import Measurement, Metric
from formsense.studies.records.plan import Job
from formsense.studies.records.run import Run


def measure(run: Run) -> Iterator[Measurement]:
    count = run.settings.samples
    drawn = trainers.sample(
        run.folder, count, max_tokens=run.settings.max_tokens, seed=run.seed, trust_code=run.job.code
    )
    ended = [text for text, capped in zip(drawn.sentences, drawn.capped, strict=True) if not capped]
    yield Measurement(None, "samples", "capped", sum(drawn.capped) / count, f"{count} samples")
    scored = score(ended, grounded=find_constraint(run.corpus.name).grounded, language=run.corpus_settings)
    for name in ("well_formed", "satisfiable", "true"):
        if ended and (share := getattr(scored, f"{name}_share")) is not None:
            yield Measurement(None, "samples", name, share, f"{len(ended)} samples that ended")


def metrics(job: Job) -> Iterator[Metric]:
    capped = "The share of sampled sentences that were cut off at max_tokens."
    yield Metric("capped", capped, ["samples"], better="lower")
    shares = {"well_formed": "are grammatical", "satisfiable": "can be true"}
    if find_constraint(job.corpus).grounded:
        shares["true"] = "their own values make true"
    for name, what in shares.items():
        yield Metric(name, f"The share of the samples that ended which {what}.", ["samples"], better="higher")


INSTRUMENT = Instrument("samples", 1, measure, skip=causal_only, metrics=metrics)
