"""The tests of meaning, and what each has to beat."""

from collections.abc import Iterator, Sequence

from formsense.studies.contrasts.claims import against
from formsense.studies.records.contrast import Claim
from formsense.studies.records.metric import Metric
from formsense.studies.records.plan import Job

from .design import CONTROL

RUNGS = {"1": "classes", "2": "truth_table", "3": "composed", "4": "interchange"}
_AGAINST_CONTROL = (RUNGS["2"], RUNGS["3"])


def meaning_test(
    job: Job, metric: Metric, must_beat: Sequence[str], also_shown: Sequence[str] = ()
) -> Metric:
    rivals = () if job.corpus == CONTROL else must_beat
    return metric._replace(better="higher", scorers=(*must_beat, *also_shown), rivals=rivals)


def claims(job: Job, metrics: list[Metric]) -> Iterator[Claim]:
    for metric in (metric for metric in metrics if metric.title and job.corpus != CONTROL):
        if metric.key in _AGAINST_CONTROL:
            yield against(metric, CONTROL, "the model of the control corpus", {"corpus": CONTROL})
        if metric.key == RUNGS["4"]:  # a run that is at chance without a patch is not searched
            for name, each in metric.to_beat.items():
                yield against(metric, name, each.words, {"scorer": name}, absent_is_tie=True)
