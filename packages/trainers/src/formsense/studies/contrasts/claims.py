"""The contrasts that a study declares itself: each headline against its baselines, and its papers' claims."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..records.contrast import Claim
from ..records.metric import Metric
from ..records.plan import Cell, Plan
from ..records.study import Study
from ..records.verdict import Match, Side
from .measured import fitting, rival_of
from .selection import are_paired


def against(
    metric: Metric, name: str, words: str, b: dict[str, Any] | float, is_baseline: bool = True, **more: Any
) -> Claim:
    """A claim that a headline metric is ahead of a rival."""
    return Claim(
        name=f"{metric.key}:{name}",
        question=f"{metric.title}, minus {words}",
        headline=metric.key if is_baseline else "",
        rival=words,
        metric=metric.name,
        a={"group": metric.groups[0]},
        b=b,
        **more,
    )


def _against_rivals(metric: Metric) -> Iterator[Claim]:
    wanted = ["chance", *metric.to_beat] if metric.rivals is None else metric.rivals
    for name in wanted:
        if name == "chance" and metric.chance is not None:
            yield against(metric, name, name, metric.chance)
        elif baseline := metric.beside.get(name):
            yield against(metric, name, baseline.words, {"scorer": name})


def claimed(plan: Plan, study: Study, declared: Mapping[Cell, Mapping[str, list[Metric]]]) -> Iterator[Match]:
    for cell, job in plan.cells.items():
        metrics = [metric for own in declared[cell].values() for metric in own]
        claims = list(study.claims(job, metrics))
        claims += [
            claim for each in study.instruments if each.name in declared[cell] for claim in each.claims(job)
        ]
        claims += [claim for metric in metrics if metric.title for claim in _against_rivals(metric)]
        for claim in claims:
            if claim.p_values and plan.settings.shared_corpus:
                continue  # runs on one corpus all inherit its accidents, and are not independent
            group = str(claim.a["group"])
            if found := fitting(claim, group, metrics):
                side = Side("the model", cell, group, found[0]._replace(name=claim.metric))
                other = _other_side(claim, side)
                paired = are_paired(job, plan.cells.get(other.cell, job), study)
                yield Match(claim, side, other, same_corpus=other.cell == cell, paired=paired)


def _other_side(claim: Claim, side: Side) -> Side:
    if not isinstance(claim.b, dict):
        return rival_of(side, claim.b)
    if "scorer" in claim.b:
        return rival_of(side, str(claim.b["scorer"]))
    corpus, model, variant = side.cell
    cell = str(claim.b.get("corpus", corpus)), model, variant
    return side._replace(label=claim.rival, cell=cell, group=str(claim.b.get("group", side.group)))
