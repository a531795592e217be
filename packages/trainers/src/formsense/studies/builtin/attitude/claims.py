"""What the attitude study tests of two verbs: their steps to criterion, and their whole curves."""

from collections.abc import Iterator
from typing import Any

from formsense.attitude_corpora import AttitudeConfig
from formsense.studies.records.contrast import Claim, Names
from formsense.studies.records.metric import Metric
from formsense.studies.records.plan import Job

from .languages import Verbs, compared

_QUESTIONS = {
    "steps": "Steps to criterion, {verb} minus {reference}",
    "equivalence": "Steps to criterion are equal, within the margin{both}",
    "area": "Mean correctness over training, {verb} minus {reference}",
    "cluster": "The two verbs' curves differ somewhere{both}",
}


def key(test: str, pair: Verbs) -> str:
    return f"{test}:{pair.verb}:{pair.reference}"


def _names(test: str, pair: Verbs) -> Names:
    """Other verbs are corrected together, and apart from the study's question, which they must not weaken."""

    def asked(verb: str, reference: str) -> str:
        both = "" if pair.main else f": {verb} and {reference}"
        return _QUESTIONS[test].format(verb=verb, reference=reference, both=both)

    family = asked("contrafactive", "factive") if pair.main else asked("other verbs", "their reference")
    return Names(key(test, pair), asked(pair.verb, pair.reference), family)


def _claim(test: str, pair: Verbs, **more: Any) -> Claim:
    names = _names(test, pair)
    a: Any = {"group": f"verb={pair.verb}"}
    b: Any = {"group": f"verb={pair.reference}"}
    return Claim(
        name=names.key, question=names.question, family=names.family, metric="correct", a=a, b=b, **more
    )


def claims(job: Job, metrics: list[Metric]) -> Iterator[Claim]:
    for pair in compared(AttitudeConfig(**job.corpus_settings)):
        margin = {"margin": job.measure["margin"], "relative_margin": True}
        yield _claim("steps", pair, summary="steps", equivalence=_names("equivalence", pair), **margin)
        yield _claim("area", pair, summary="area")
        yield _claim("cluster", pair, summary="curve")
