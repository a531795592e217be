"""What a side of a contrast will be measured by, and on which set of rows."""

from collections.abc import Iterable, Sequence

from formsense.trainers.errors import some

from ..records.contrast import ONE_SET, Contrast
from ..records.metric import Metric, fits
from ..records.plan import Cell, Job
from ..records.row_sets import HELD_OUT, sets_of, within
from ..records.study import Study
from ..records.verdict import Side


def measured_alike(
    contrast: Contrast,
    sides: Sequence[Side],
    rival: str | float | None,
    jobs: dict[Cell, list[Job]],
    study: Study,
) -> list[Side]:
    """Both sides, each with its metric. If one of its cells is at fault, that is the side's `cell`."""
    found: list[Side] = []
    for cells in zip(*(side.cells for side in sides), strict=True):
        own = [side._replace(cell=cell) for side, cell in zip(sides, cells, strict=True)]
        own = _in_one_set(contrast, own, jobs, study)
        if rival is not None:
            own[1] = rival_of(own[0], rival)
        found = found or own
        for index, (first, side) in enumerate(zip(found, own, strict=True)):
            if (side.group, side.metric.scale) != (first.group, first.metric.scale):
                problem = f"{contrast.metric} is another quantity than on {first.cell[0]}, {first.cell[1]}."
                own[index] = side._replace(missing=side.missing or problem)
        if any(side.missing for side in own):
            return own
    return found


def _in_one_set(
    contrast: Contrast, sides: Sequence[Side], jobs: dict[Cell, list[Job]], study: Study
) -> list[Side]:
    """Unless the contrast names a set, that is the held-out rows if both sides have some, or else test."""

    def scored_on(name: str) -> list[Side]:
        return [_measured(contrast, side, name, jobs[side.cell], study) for side in sides]

    if contrast.summary != "final":
        return scored_on(contrast.test or "validation")
    if contrast.test or not any(jobs[side.cell][0].found.get(HELD_OUT) for side in sides):
        return scored_on(contrast.test or "test")
    held = scored_on(HELD_OUT)
    if not any(side.missing for side in held):
        return held
    tested = scored_on("test")
    for index, (side, other) in enumerate(zip(tested, held, strict=True)):
        if side.missing and not other.missing:
            problem = (
                f"{side.label} has only held-out rows, and {sides[1 - index].label} has none. Both sides "
                "must come from one set of rows. The report gives the scores on each set."
            )
            tested[index] = side._replace(missing=problem)
    return tested


def _measured(contrast: Contrast, side: Side, name: str, jobs: list[Job], study: Study) -> Side:
    labels = sets_of(jobs[0].found)
    if name == HELD_OUT and name not in labels:
        return side._replace(missing='test = "held_out" needs a corpus with hold_out.')
    if name not in labels and (name != "validation" or contrast.summary == "final"):
        return side._replace(missing=f"there is no test set {name!r}. The sets are {some(labels)}.")
    sets = [name] if labels.get(name) else [name, ""]
    side = side._replace(group=within(labels.get(name, ""), side.group))
    known: list[Metric] = []
    for job in jobs:  # a rare group may miss some seeds
        metrics, complete = study.metrics(job)
        known += [metric for metric in metrics if metric.test in sets]
        if found := fitting(contrast, side.group, known):
            return side._replace(metric=found[0]._replace(name=contrast.metric))
        if not complete:
            return side._replace(metric=Metric(contrast.metric, ""))
    if contrast.metric == "excess_loss" and (reason := why_no_ideal(jobs)):
        return side._replace(
            metric=Metric(contrast.metric, ""), missing=f"nothing measures excess_loss. {reason}".strip()
        )
    if contrast.summary != "final":  # so that the message can say what is measured only at the end
        known += metrics
    return side._replace(metric=Metric(contrast.metric, ""), missing=why_nothing(contrast, side.group, known))


def why_no_ideal(jobs: Iterable[Job]) -> str:
    """A sentence with a space after it, or nothing."""
    for job in jobs:
        if reason := job.found.get("no_ideal"):
            return f"There is no ideal learner on {job.corpus}, since {reason}. "
    return ""


def fitting(contrast: Contrast, group: str, metrics: Iterable[Metric]) -> list[Metric]:
    """Those of the best model come first, since they have the baselines."""
    found = [each for each in metrics if each.covers(contrast.metric, group)]
    if contrast.summary == "final":
        return sorted(found, key=lambda each: each.curve)
    return [each for each in found if each.curve]


def rival_of(side: Side, rival: str | float) -> Side:
    """The same runs and rows, as one of their baselines scores them, or a number in their place."""
    if not isinstance(rival, str):
        return side._replace(label=f"{rival:g}", number=rival)
    if baseline := side.metric.beside.get(rival.lower()):
        return side._replace(label=baseline.words, baseline=baseline)
    known = some(side.metric.beside) or "none"
    problem = (
        f"{side.metric.name} has no baseline named {rival!r} on {side.group}. Its baselines are: {known}."
    )
    return side._replace(missing=side.missing or problem)


def why_nothing(contrast: Contrast, group: str, metrics: Sequence[Metric]) -> str:
    """For `metrics` that lack what a side needs: what it could select."""
    named = [each for each in metrics if fits(each.name, contrast.metric)]
    if not named:
        return f"nothing measures {contrast.metric!r}. The metrics are {some(m.name for m in metrics)}."
    if not (usable := [each for each in named if each.curve or contrast.summary == "final"]):
        curves = some(each.name for each in metrics if each.curve) or "none"
        return (
            f'{contrast.metric} is measured only on the best model, so its summary must be "final". The '
            f"metrics that are followed during training are {curves}."
        )
    groups = [name for each in usable for name in each.groups]
    when = "" if contrast.summary == "final" else " during training"
    if group.startswith("test=") and not contrast.test:
        return f"a side's group does not choose the set. {ONE_SET}"
    return f"{contrast.metric} is not measured for the group {group!r}{when}. Its groups are {some(groups)}."


def unlike(a: Side, b: Side) -> str:
    """Why the two sides' numbers are different quantities, or nothing."""
    if a.metric.scale == b.metric.scale or a.missing or b.missing:
        return ""
    return (
        f"{a.metric.name} is taken over {a.metric.scale} for {a.label}, and over {b.metric.scale} for "
        f'{b.label}, so the two cannot be compared. Use a share of right answers, such as metric = "pairs".'
    )
