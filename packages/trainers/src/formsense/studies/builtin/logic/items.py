"""What a logic corpus has for the shared measures, and the baselines that come with its pairs."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from formsense.logic_corpora import find_constraint, minimal_pairs
from formsense.studies.measures.classes import Classes
from formsense.studies.measures.layers import Task, word_task
from formsense.studies.measures.rows import whole_sets
from formsense.studies.records.metric import Metric
from formsense.studies.records.plan import Job
from formsense.studies.records.run import Run, Scorer
from formsense.studies.records.study import Items
from formsense.studies.scorers import BASELINES
from formsense.studies.scorers.ngram import NGRAM
from formsense.studies.sources.store import ensure_corpus, once, read_split
from formsense.trainers.files import fingerprint

from .design import CONTROL, CORPORA
from .probes import all_probes, occurring, planned_probes, title

PAIR_KINDS = {"operator": "Operator pairs", "truth-value": "Truth-value pairs"}
_TASKS = {"operator": "Operator class", "satisfiable": "Satisfiability"}


def _planned_pairs(job: Job, metric: Metric) -> Iterator[Metric]:
    rule = find_constraint(job.corpus)
    possible = zip(PAIR_KINDS, (rule.breaks, rule.grounded), strict=True)
    kinds = [kind for kind, has in possible if has and job.measure["pairs"]]
    # Each change is as frequent as its reverse, so token frequency would score just what chance does.
    meaning = "For a kind or direction, the share of minimal pairs whose valid sentence is preferred."
    metric = metric._replace(meaning=meaning)
    scorers = "untrained", "ngram", "template"
    for kind in kinds:
        yield metric._replace(
            groups=[f"kind={kind}"], scorers=scorers, title=PAIR_KINDS[kind], key=f"{kind}-pairs"
        )
    if kinds:
        yield metric._replace(groups=["direction=…"], scorers=(), title="")


def _pairs(run: Run) -> list[Any]:
    size = run.settings.pairs
    return once(
        run.corpus, f"pairs-{size}", lambda: minimal_pairs(run.corpus.parent, run.corpus.name, size=size)
    )


def _planned_classes(job: Job, metric: Metric) -> list[Metric]:
    """`claims` tests them, since those of all pairs of connectives are corrected together."""
    metric = metric._replace(meaning="For a group such as and-or, the exemplar probe’s accuracy.")
    return [
        metric._replace(groups=[probe], title=title(probe), key=probe, rivals=(), chance=chance)
        for probe, chance in planned_probes(job).items()
    ]


def _classes(run: Run) -> Classes:
    arities, words = occurring(run)
    return Classes(words, all_probes(arities), run.settings.permutations)


def _tasks(run: Run) -> dict[str, Task]:
    arities, words = occurring(run)
    binary = {name: words[name] for name, arity in arities.items() if arity == 2}
    tasks = {"operator": word_task(run, binary, same="formula")} if len(binary) > 1 else {}
    return tasks | {"satisfiable": satisfiability_task(run, run.settings.probe_items)}


def satisfiability_task(run: Run, most: int) -> Task:
    """Fresh sentences in pairs of one size, one satisfiable and one not, so that length is no clue."""
    # About one sentence in twelve is unsatisfiable. The seed is far from any that a study uses.
    settings = run.corpus_settings.model_dump(mode="json", exclude_defaults=True)
    settings |= {"train_size": 10 * most, "validation_size": 1, "test_size": 1}
    settings["seed"] = 2**62 + run.corpus_settings.seed
    place = run.corpus.parent.with_name(f"probe-set-{fingerprint(settings)[:12]}")
    fresh = ensure_corpus(place / CONTROL, CORPORA, settings)
    seen = {row["formula"] for row in read_split(run.corpus, "train", ["formula"])}
    waiting: defaultdict[tuple[int, bool], list[Any]] = defaultdict(list)
    items: list[Any] = []
    for row in read_split(fresh, "train", ["text", "formula", "size", "satisfiable"]):
        if row["formula"] in seen or len(items) + 2 > most:
            continue
        seen.add(row["formula"])
        if partners := waiting[row["size"], not row["satisfiable"]]:
            items += [partners.pop(), row]
        else:
            waiting[row["size"], row["satisfiable"]].append(row)
    # A pair stays on one side of each split; parted, its size would point to the wrong label.
    together = [index // 2 for index in range(len(items))]
    return Task([row["text"] for row in items], [row["satisfiable"] for row in items], together)


ITEMS = {
    "rows": whole_sets("perplexity"),
    "pairs": Items(_planned_pairs, _pairs),
    "classes": Items(_planned_classes, _classes),
    "layers": Items(
        lambda job, metric: [metric._replace(key=key, title=name) for key, name in _TASKS.items()], _tasks
    ),
}


def _stored(column: str) -> dict[str, Any]:
    return {"preferences": lambda run, pairs: [pair[column] for pair in pairs]}


SCORERS = (
    *(each for each in BASELINES if each is not NGRAM),
    replace(NGRAM, gives={**NGRAM.gives, **_stored("ngram_prefers_good")}),
    Scorer("template", "template memory", _stored("template_prefers_good")),
    Scorer("count", "counting the literals under AND", _stored("count_prefers")),
)
