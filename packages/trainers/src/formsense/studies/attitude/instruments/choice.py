"""Whether the right verb is chosen, whatever the clause, and how far one verb is ahead of another.

A whole ascription is right only once its clause is, and the clause is the same task for every verb.
"""

from collections.abc import Iterator

from formsense.attitude_corpora import AttitudeConfig

from ...instrument import Block, Instrument, Measurement, Metric, Run, validation_curves
from ...plan import Job
from ...results import Results
from .. import figures
from ..languages import by_task, configs, contrasts, planned_groups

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
        for verb, reference, _ in contrasts(run.corpus_settings):
            for (step, group), value in values.items():
                if group == f"verb={verb}" and (other := values.get((step, f"verb={reference}"))) is not None:
                    yield Measurement(step, group, f"{metric}_lead", value - other, _OVER)


def blocks(results: Results) -> Iterator[Block]:
    own = by_task(results).get("production")
    if own and (own.measurements["metric"] == "verb_correct").any():
        languages = configs(results.plan)
        yield figures.by_group(
            own,
            "Choosing the verb",
            "The share of validation rows for which the model chooses a right verb, whatever clause it goes "
            "on to write.",
            list(dict.fromkeys(f"verb={verb}" for cell in own.cells for verb in languages[cell].meanings)),
            metric="verb_correct",
            folded=True,
        )


def metrics(job: Job) -> Iterator[Metric]:
    config, names = AttitudeConfig(**job.corpus_settings), ["correct"]
    if config.task == "production":
        meaning = "The share of validation rows with a right verb, whatever the clause."
        yield Metric("verb_correct", meaning, planned_groups(job), curve=True, better="higher")
        names.append("verb_correct")
    if pairs := contrasts(config):
        for name in names:
            meaning = f"“{name}” for this verb, minus the same for the verb “{pairs[0].reference}”."
            yield Metric(
                f"{name}_lead", meaning, [f"verb={pair.verb}" for pair in pairs], curve=True, better="higher"
            )


INSTRUMENT = Instrument("choice", 1, measure, blocks=blocks, metrics=metrics)
