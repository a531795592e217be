"""After a grounded formula that entails a symbol's value, does the model expect that value?"""

from collections.abc import Iterator

import numpy as np

from formsense.logic_corpora import entailment_pairs, find_constraint
from formsense.studies.measures.items import members, wins
from formsense.studies.records.instrument import Instrument, causal_only
from formsense.studies.records.metric import Measurement, Metric
from formsense.studies.records.plan import Job
from formsense.studies.records.run import Run
from formsense.studies.sources.store import once_for_all
from formsense.trainers.files import fingerprint

from ..design import CONTROL

_SHARE = 5  # there is one pair of each kind for so many minimal pairs


def metrics(job: Job) -> Iterator[Metric]:
    if job.measure["pairs"] and (job.corpus == CONTROL or find_constraint(job.corpus).grounded):
        yield Metric(
            "entailment",
            "The share of entailment pairs that the model gets right.",
            ["count=ties", "count=decides"],
            better="higher",
            chance=0.5,
            scorers=("untrained", "count"),
            title="Entailment pairs where the count ties",
            key="entailment-pairs",
            rivals=() if job.corpus == CONTROL else ("chance", "untrained"),
        )


def measure(run: Run) -> Iterator[Measurement]:
    size = max(1, run.settings.pairs // _SHARE)
    name = f"entailments-{size}-{fingerprint(run.job.corpus_settings)}"
    pairs = once_for_all(run.corpus, name, lambda: entailment_pairs(run.corpus_settings, size=size))
    if not pairs:
        return
    if "preferences" in run.scorer.gives:
        right = np.array(run.ask("preferences", pairs))
    else:
        formulas = [pair[key] for pair in pairs for key in ("entails_true", "entails_false")]
        scores = run.ask(
            "continuations", [{"given": each, "asked": value} for each in formulas for value in "TF"]
        )
        odds = scores[::2] - scores[1::2]
        right = wins(odds[::2], odds[1::2])
    groups = members(["count=ties" if pair["count_prefers"] == 0.5 else "count=decides"] for pair in pairs)
    for group, own in groups.items():
        yield Measurement(None, group, "entailment", right[own].mean(), f"{len(own)} entailment pairs")


INSTRUMENT = Instrument("entailments", 1, measure, skip=causal_only, metrics=metrics)
