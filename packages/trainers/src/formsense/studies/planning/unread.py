"""Refuses the contrasts that no corpus could make right, before any corpus is read."""

import re
from collections.abc import Iterator
from dataclasses import replace

from formsense.trainers.errors import TrainerError

from ..contrasts.selection import check_contrasts
from ..records.instrument import Instrument
from ..records.metric import Metric
from ..records.plan import Job, Plan
from ..records.study import Study


def check_unread(plan: Plan, study: Study, where: str) -> None:
    if not plan.settings.contrast:
        return
    if not study.survey:
        list(check_contrasts(plan, study, where))
        return
    possible = {cell: study.could_find(job) for cell, job in plan.cells.items()}
    lenient = replace(study, instruments=[_for_any_group(each) for each in study.instruments])
    faults = {}
    for case in dict.fromkeys(case for own in possible.values() for case in own):
        # A cell for which this case is ruled out stays as it must be.
        found = {cell: own.get(case) or next(iter(own.values())) for cell, own in possible.items()}
        jobs = [replace(job, found=found[cell]) for cell, job in plan.cells.items()]
        faults[case] = _faults(replace(plan, jobs=jobs), lenient, where)
    # The corpora of a sweep need not be of one kind, so each contrast may be right for another case.
    for own in zip(*faults.values(), strict=True):
        if all(own):
            raise TrainerError(_in_one(dict(zip(faults, own, strict=True))))


def _faults(plan: Plan, study: Study, where: str) -> list[str]:
    """For each contrast, what is wrong with it, or nothing. Those of one name are checked together."""
    faults = []
    for contrast in plan.settings.contrast:
        namesakes = [each for each in plan.settings.contrast if each.name == contrast.name]
        if any(job.corpus_settings.get("path") for job in plan.jobs):  # a folder may bring sets of its own
            namesakes = [each.model_copy(update={"test": None}) for each in namesakes]
        settings = plan.settings.model_copy(update={"contrast": namesakes})
        try:
            list(check_contrasts(replace(plan, settings=settings), study, where))
            faults.append("")
        except TrainerError as error:
            faults.append(str(error))
    return faults


def _for_any_group(instrument: Instrument) -> Instrument:
    """Only the rows tell which groups there are."""
    if not (declared := instrument.metrics):
        return instrument

    def metrics(job: Job) -> Iterator[Metric]:
        return (each._replace(groups=["…"]) for each in declared(job) if each.groups)

    return replace(instrument, metrics=metrics)


def _in_one(faults: dict[str, str]) -> str:
    """What the messages share, and then the rest of each under its case."""
    messages = list(faults.values())
    if len(set(messages)) == 1:
        return messages[0]
    ends = [found.end() for found in re.finditer(r"[.:] ", messages[0])]
    shared = [messages[0][:end] for end in ends if all(each[:end] == messages[0][:end] for each in messages)]
    start = max(shared, key=lambda each: (each.endswith(". "), len(each)))
    return start + " ".join(f"{case}: {each.removeprefix(start)}" for case, each in faults.items())
