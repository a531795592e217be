"""What the logic study tests: that two connectives come apart, and more so than in the control."""

import math
from collections.abc import Iterator

from formsense.logic_corpora import LogicConfig
from formsense.studies.contrasts.claims import against
from formsense.studies.records.contrast import Claim
from formsense.studies.records.metric import Metric
from formsense.studies.records.plan import Job

from .design import CONTROL
from .probes import planned_rivals


def claims(job: Job, metrics: list[Metric]) -> Iterator[Claim]:
    synonyms = planned_rivals(LogicConfig(**job.corpus_settings))
    for metric in (metric for metric in metrics if metric.title and metric.key in synonyms):
        least = _smallest_p(synonyms[metric.key], job.measure["permutations"])
        own = [against(metric, "chance", "chance", 0.5, p_values="p_value", least_p=least)]
        if job.corpus != CONTROL:
            own.append(against(metric, CONTROL, CONTROL, {"corpus": CONTROL}))
        if job.corpus == "informativity":
            own.append(
                against(metric, "truthfulness", "truthfulness", {"corpus": "truthfulness"}, is_baseline=False)
            )
        own += [against(metric, name, each.words, {"scorer": name}) for name, each in metric.to_beat.items()]
        if job.corpus_settings.get("connectives"):
            own = [
                each.model_copy(update={"family": f"Each pair of connectives, minus {each.rival}"})
                for each in own
            ]
        yield from own


def _smallest_p(synonyms: tuple[int, int], permutations: int) -> float:
    """The best that one run's permutation test can do: it tries every relabelling, if they are few."""
    relabellings = math.comb(sum(synonyms), synonyms[0])
    mirrored = synonyms[0] == synonyms[1]
    return (1 + mirrored) / relabellings if relabellings <= permutations + 1 else 1 / (permutations + 1)
