"""Rung 4: does the answer follow a subformula's state, when that is moved in from another sentence?"""

from collections.abc import Iterator

from formsense import trainers
from formsense.studies.records.instrument import Instrument
from formsense.studies.records.metric import Measurement, Metric
from formsense.studies.records.plan import Job
from formsense.studies.records.run import Run

from ..design import EVALUATION
from ..scorers import questions

ENDINGS = {
    "model": "",
    "untrained": "_untrained",
    "arbitrary answers": "_arbitrary",
    "random direction": "_random",
}


def measure(run: Run) -> Iterator[Measurement]:
    if not (run.settings.intervention_steps and (pairs := questions(run, "interchanges"))):
        return
    # A text's answer is read at the word after the subformula, where a patch would only copy the source's.
    shifts = (-2, -1, 0, 1) if run.corpus.name == EVALUATION else (-2, -1, 0)
    found = trainers.interchange(
        run.folder,
        pairs,
        shifts=shifts,
        steps=run.settings.intervention_steps,
        seed=run.seed,
        trust_code=run.job.code,
    )
    over = f"{len(pairs['test'])} test pairs"
    yield Measurement(None, "all", "unpatched", found.unpatched, over)
    chosen = found.sites.sort_values("validation", ascending=False, kind="stable")
    for condition, accuracy in found.best["test"].items():
        yield Measurement(None, "all", f"interchange{ENDINGS[str(condition)]}", accuracy, over)
    for row in chosen[chosen["condition"] == "model"].drop_duplicates("method").itertuples():
        yield Measurement(None, f"method={row.method}", "interchange", row.test, over)
    for row in chosen.drop_duplicates(["condition", "layer", "shift"]).sort_index().itertuples():
        site = f"layer {int(row.layer.rpartition('.')[2]) + 1}, word {row.shift}"
        yield Measurement(None, site, f"site{ENDINGS[row.condition]}", row.test, over)


def metrics(job: Job) -> Iterator[Metric]:
    if not job.measure["intervention_steps"]:
        return
    meaning = "The share of the interventions’ bases that the model gets right by itself."
    yield Metric("unpatched", meaning, better="higher")
    # The controls get the model's whole search, so they are worked out with it, and are no scorers.
    controls = {"interchange_arbitrary": "arbitrary answers", "interchange_random": "a random direction"}
    metric = Metric(
        "interchange",
        "How often the answer is that of the base with the source’s value for its subformula, at the best "
        "site.",
        ["all", "method=…"],
        untrained="interchange_untrained",
        baselines=controls,
        better="higher",
        chance=0.5,
        title="Rung 4, interventions",
        rivals=(),
    )
    yield metric
    for each in metric.beside.values():
        yield Metric(each.metric, f"“interchange” for {each.words}.", better="higher")
    meaning = "“interchange” at one layer and word, for the model or for a control."
    yield Metric("site…", meaning, ["layer …"], better="higher")


INSTRUMENT = Instrument("interventions", 1, measure, metrics=metrics)
