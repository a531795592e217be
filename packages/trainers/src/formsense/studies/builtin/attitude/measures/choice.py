"""Whether the right verb is chosen, whatever the clause, and how far one verb is ahead of another.

A whole ascription is right only once its clause is, and the clause is the same task for every verb.
"""

from collections.abc import Iterator

from formsense.attitude_corpora import AttitudeConfig
from formsense.studies.measures.items import validation_curves
from formsense.studies.records.instrument import Instrument
from formsense.studies.records.metric import Measurement, Metric
from formsense.studies.records.plan import Job
from formsense.studies.records.run import Run

from ..languages import compared, planned_groups

_OVER = "validation rows"


def measure(run: Run) -> Iterator[Measurement]:
    curves = {"correct": list(validation_curves(run, ("correct",), _OVER))}
    chosen = list(validation_curves(run, ("first_correct",), _OVER))
    # A run that an earlier release began has no such curve, or only its end.
    if run.corpus_settings.task == "production" and len(chosen) == len(curves["correct"]):
        curves["verb_correct"] = [each._replace(metric="verb_correct") for each in chosen]
        yield from curves["verb_correct"]
    for metric, points in curves.items():
        values = {(each.step, each.group): each.value for each in points}
        for verb, reference, _ in compared(run.corpus_settings):
            for (step, group), value in values.items():
                if group == f"verb={verb}" and (other := values.get((step, f"verb={reference}"))) is not None:
                    yield Measurement(step, group, f"{metric}_lead", value - other, _OVER)


def metrics(job: Job) -> Iterator[Metric]:
    config = AttitudeConfig(**job.corpus_settings)
    names = ["correct"]
    if config.task == "production":
        meaning = "The share of validation rows with a right verb, whatever the clause."
        yield Metric("verb_correct", meaning, planned_groups(job), curve=True, better="higher")
        names.append("verb_correct")
    if pairs := compared(config):
        for name in names:
            meaning = f"“{name}” for this verb, minus the same for the verb “{pairs[0].reference}”."
            yield Metric(
                f"{name}_lead", meaning, [f"verb={pair.verb}" for pair in pairs], curve=True, better="higher"
            )


INSTRUMENT = Instrument("choice", 1, measure, metrics=metrics)
