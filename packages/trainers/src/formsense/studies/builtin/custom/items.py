"""What a user's corpus and files have for the shared measures, and the claims about a shuffled control."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Any

from formsense.studies.contrasts.claims import against
from formsense.studies.measures.classes import Classes
from formsense.studies.measures.layers import Task, group_task, word_task
from formsense.studies.measures.rows import EXCESS
from formsense.studies.records.contrast import Claim
from formsense.studies.records.metric import Metric
from formsense.studies.records.plan import Job
from formsense.studies.records.row_sets import HELD_OUT, groups_within, in_words, is_within, sets_of
from formsense.studies.records.run import Run
from formsense.studies.records.study import Items
from formsense.studies.scorers import ROW_SCORERS
from formsense.studies.scorers.ideal import known_sets
from formsense.trainers.data.pair_rows import Pair
from formsense.trainers.errors import TrainerError
from formsense.trainers.files import fingerprint

from .materials import pairs_of

_SEEN = "The share of minimal pairs whose good sentence is a training row."


def _headline(job: Job, split: str) -> tuple[str, str]:
    """Its key and title. Losses that are different quantities have different ones."""
    rows = f"{in_words(split)} rows"
    start = {"test": "", HELD_OUT: "held-out-"}.get(split, f"{split}-")
    if job.found["labelled"]:
        return f"{start}correct", f"Share of {rows} correct"
    unit = "characters" if job.corpus_settings.get("tokens") == "characters" else "tokens"
    if job.config.objective == "masked":
        return f"{start}hidden-{unit}-loss", f"Loss on the {rows}’ hidden {unit}"
    if unit == "characters":
        return f"{start}character-loss", f"Loss on the {rows}’ characters"
    return f"{start}loss", f"Loss on the {rows}"


def _planned_rows(job: Job, metric: Metric) -> Iterator[Metric]:
    groups = job.found["groups"]
    known = known_sets(job)
    if metric.name != EXCESS.name or "validation" in known:
        followed = ["all", *groups["validation"]]
        yield metric._replace(groups=followed, curve=True, test="validation", scorers=())
    for split, label in sets_of(job.found).items():
        if metric.name == EXCESS.name and split not in known:
            continue
        scorers = ROW_SCORERS.get(metric.asks, ())
        if metric.name == "loss" and split in known:
            scorers += ("ideal",)
        final = metric._replace(groups=groups_within(label, groups[split]), test=split, scorers=scorers)
        if metric.name == ("correct" if job.found["labelled"] else "loss"):
            key, title = _headline(job, split)
            final = final._replace(key=key, title=title)
        yield final


def _planned_pairs(job: Job, metric: Metric) -> list[Metric]:
    groups = sorted(job.found["pair_groups"], key=lambda group: group != "all")
    scored = metric._replace(groups=groups, scorers=("untrained", "frequency", "ngram"))
    return [scored, Metric("pairs_seen", _SEEN, groups, better="neither")]


def _pairs(run: Run) -> list[Pair]:
    pairs = pairs_of(run.settings, run.corpus_settings, [])
    if fingerprint(pairs) != run.found["pairs"]:
        raise TrainerError(f"{run.settings.pairs} gives other pairs now than when this command began.")
    return pairs


def _probes(classes: dict[str, list[str]]) -> dict[str, tuple[str, ...]]:
    """All classes together, and then each two: one easy class would lift the joint score."""
    two = {" versus ".join(names): names for names in combinations(classes, 2) if len(classes) > 2}
    return {"all": tuple(classes)} | two if classes else {}


def _planned_classes(job: Job, metric: Metric) -> list[Metric]:
    return [metric._replace(groups=list(_probes(job.found["classes"])))]


def _classes(run: Run) -> Classes:
    return Classes(run.found["classes"], _probes(run.found["classes"]), run.settings.permutations)


def _kinds(found: Mapping[str, Any]) -> list[str]:
    """Of the user's groups, such as depth for depth=1 and depth=2."""
    unseen = found["memory"][1]
    groups = [
        group
        for group in found["groups"]["test"]
        if group not in found["memory"] and not is_within(unseen, group)
    ]
    kinds = Counter(group.partition("=")[0] for group in groups if "=" in group)
    return [kind for kind, count in kinds.items() if count > 1]


def _planned_tasks(job: Job, metric: Metric) -> Iterator[Metric]:
    for kind in _kinds(job.found):
        yield metric._replace(key=kind, title=f"The group “{kind}”")
    if job.found["classes"]:
        yield metric._replace(key="word-class", title="Word class")


def _tasks(run: Run) -> dict[str, Task]:
    tasks = {kind: group_task(run, kind) for kind in _kinds(run.found)}
    if run.found["classes"]:
        tasks["word-class"] = word_task(run, run.found["classes"])
    return tasks


ITEMS = {
    "rows": Items(_planned_rows, lambda run: sets_of(run.found)),
    "pairs": Items(_planned_pairs, _pairs),
    "classes": Items(_planned_classes, _classes),
    "layers": Items(_planned_tasks, _tasks),
}


def claims(job: Job, metrics: list[Metric]) -> Iterator[Claim]:
    """The control's own rows are another language, so only what is asked of both models is compared."""
    if "corpus.control" in job.swept and not job.corpus_settings.get("control"):
        for metric in (metric for metric in metrics if metric.title and metric.key in ("pairs", "probe")):
            control = {"corpus": f"{job.corpus}-shuffled"}
            yield against(metric, "shuffled", "a model trained on shuffled tokens", control)
