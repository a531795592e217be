"""Baselines that only count the training rows: each group's commonest target, and a lookup of whole rows."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from formsense.trainers.files import read_json

from ..corpora import once, read_column
from ..instrument import Measurement, Metric, Run
from ..plan import Job
from .scoring import FINAL, as_loss, declared, is_masked, ratios, trained_masked

_MEANINGS = {
    "commonest_target": (
        "The share of rows that is correct if each gets the commonest target of its group in train. Of "
        "several groups, the one whose targets agree most is used."
    ),
    "lookup": (
        "The share of rows that is correct if a source from train gets its commonest target there, and any "
        "other is answered as for commonest_target."
    ),
}
_LOSS = "The loss of a table of the whole training rows, which falls back on the frequencies of tokens."
Scores = dict[str, dict[str, float]]  # by metric and group


def measure(run: Run) -> Iterator[Measurement]:
    if not trained_masked(run):
        score = _answers if run.found["labelled"] else _losses
        over = f"the same rows as {'correct' if run.found['labelled'] else 'loss'}"
        for metric, groups in once(run.corpus, "memory", lambda: score(run)).items():
            yield from (Measurement(None, group, metric, value, over) for group, value in groups.items())


def _column(corpus: Path, split: str, name: str) -> list[str]:
    return read_column(corpus, split, name).to_pylist()


def _answers(run: Run) -> Scores:
    by_group: dict[str, Counter[str]] = defaultdict(Counter)
    by_source: dict[str, Counter[str]] = defaultdict(Counter)
    splits = [split for split in FINAL if split in run.found["rows"]]
    asked = {source for split in splits for source in _column(run.corpus, split, "source")}
    train = (_column(run.corpus, "train", name) for name in ("source", "target", "groups"))
    for source, target, groups in zip(*train, strict=True):
        for group in ("all", *groups):
            by_group[group][target] += 1
        if source in asked:
            by_source[source][target] += 1
    for group in run.found["telling"]:  # to be told such a group is to be told the answer
        del by_group[group]
    guesses = {}
    for group, counts in by_group.items():
        target, count = counts.most_common(1)[0]
        guesses[group] = count / (counts.total() + 1), target  # the 1 keeps a tiny group from looking sure

    scores: Scores = {name: {} for name in _MEANINGS}
    for split in splits:
        hits: dict[str, list[float]] = {name: [] for name in _MEANINGS}
        rows = (_column(run.corpus, split, name) for name in ("source", "target", "groups"))
        for source, target, groups in zip(*rows, strict=True):
            _, guess = max([guesses[group] for group in groups if group in guesses] or [guesses["all"]])
            remembered = by_source[source].most_common(1)[0][0] if source in by_source else guess
            hits["commonest_target"].append(guess == target)
            hits["lookup"].append(remembered == target)
        for name, own in hits.items():
            scores[name] |= ratios(run, split, own, [1] * len(own))
    return scores


def _losses(run: Run) -> Scores:
    """Each row of train gives up a little of its count, and that is shared out by the tokens' frequencies."""
    rows = Counter(_column(run.corpus, "train", "text"))
    total = rows.total()
    words = Counter(read_json(run.corpus / "corpus.json")["vocabulary"])  # once each, so none is impossible
    for text, count in rows.items():
        for word in text.split():
            words[word] += count
    tokens = words.total() + total  # the ends of the rows too
    kinds = Counter(rows.values())
    discount = kinds[1] / (kinds[1] + 2 * kinds[2]) if kinds[1] and kinds[2] else 0.5  # as in Kneser-Ney

    def loss(text: str) -> float:
        spelt = sum(math.log(words[word] / tokens) for word in text.split()) + math.log(total / tokens)
        guessed = math.log(discount * len(rows) / total) + spelt
        return -math.log((rows[text] - discount) / total + math.exp(guessed)) if text in rows else -guessed

    scores: dict[str, float] = {}
    for split in (split for split in FINAL if split in run.found["rows"]):
        texts = _column(run.corpus, split, "text")
        scores |= ratios(run, split, list(map(loss, texts)), [len(text.split()) + 1 for text in texts])
    return {"loss_lookup": scores}


def metrics(job: Job) -> Iterator[Metric]:
    if job.found["labelled"]:
        for name, meaning in _MEANINGS.items():
            yield from declared(job, Metric(name, meaning, better="higher"))
    elif not is_masked(job):
        yield from declared(job, as_loss(job, Metric("loss_lookup", _LOSS)))
