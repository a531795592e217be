"""How long a run's first stage took, and how its loss fell."""

from collections.abc import Iterator

from formsense.studies.measures.items import validation_curves
from formsense.studies.planning.stages import first_stage
from formsense.studies.records.instrument import Instrument
from formsense.studies.records.metric import Measurement, Metric
from formsense.studies.records.plan import PRETRAINING, PRETRAINING_STEPS, Job
from formsense.studies.records.run import Run
from formsense.trainers.files import read_json

STEPS = Metric(
    PRETRAINING_STEPS,
    "The training steps behind the weights that the first stage handed on.",
    [PRETRAINING],
    better="neither",
)
LOSS = Metric(
    "pretraining_loss", "The first stage’s loss on its own validation rows.", [PRETRAINING], better="lower"
)


def metrics(job: Job) -> list[Metric]:
    return [STEPS, LOSS, LOSS._replace(curve=True)] if job.pretraining else []


def measure(run: Run) -> Iterator[Measurement]:
    done = read_json(run.folder / "done.json")
    steps = done["start"]["best_step"]
    yield Measurement(None, PRETRAINING, STEPS.name, steps, "the first stage")
    folder = run.folder.parents[1] / PRETRAINING / first_stage(run.job, done.get("widths")).run
    if not (folder / "done.json").exists():  # it was deleted to save room
        return
    over = "the first stage’s corpus"
    yield Measurement(
        None, PRETRAINING, LOSS.name, read_json(folder / "done.json")["validation"]["loss"], over
    )
    for each in validation_curves(run._replace(folder=folder), ("loss",), over):
        if each.group == "all" and each.step <= steps:
            yield each._replace(group=PRETRAINING, metric=LOSS.name)


INSTRUMENT = Instrument(PRETRAINING, 1, measure, metrics=metrics)
