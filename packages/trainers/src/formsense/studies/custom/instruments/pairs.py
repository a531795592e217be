"""The user's minimal pairs, beside what needs no training, only frequencies, or only nearby tokens."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from formsense.trainers.data.pair_files import groups_of
from formsense.trainers.data.pair_rows import SENTENCES, Pair
from formsense.trainers.data.rows import split_words
from formsense.trainers.errors import TrainerError
from formsense.trainers.files import fingerprint, read_json
from formsense.trainers.runs.folder import open_run

from ...comparisons import Comparison
from ...corpora import once, read_column
from ...instrument import Block, Instrument, Measurement, Metric, Run
from ...plan import Job
from ...report.text import mean_of
from ...results import Results
from ..baselines import Baselines
from ..materials import pairs_of
from .ngrams import log_probabilities

BASELINES = Baselines(
    "pairs",
    "Minimal pairs",
    "the minimal pairs",
    {"untrained": "the untrained model", "frequency": "token frequency", "ngram": "the n-gram model"},
)
_MEANINGS = {
    "pairs": (
        "The share of minimal pairs whose good sentence the model finds the more probable. A tie counts half."
    ),
    "pairs_untrained": "The score on the minimal pairs of the same model before training.",
    "pairs_frequency": (
        "The score on the minimal pairs of choosing the sentence with the more frequent tokens."
    ),
    "pairs_ngram": "The score on the minimal pairs of a Kneser-Ney n-gram model of the training rows.",
    "pairs_seen": "The share of minimal pairs whose good sentence is a training row.",
}


def measure(run: Run) -> Iterator[Measurement]:
    from formsense.trainers.analysis.opening import of_run
    from formsense.trainers.analysis.pairs import encode_pairs, judge

    if not (pairs := pairs_of(run.settings, run.corpus_settings, [])):
        return
    if fingerprint(pairs) != run.found["pairs"]:
        raise TrainerError(f"{run.settings.pairs} gives other pairs now than when this command began.")
    wins = {}
    for metric, untrained in (("pairs", False), ("pairs_untrained", True)):
        opened = of_run(open_run(run.folder, untrained=untrained))
        wins[metric] = _wins(np.array(judge(opened, encode_pairs(opened, pairs), pairs).margins))
    wins |= once(run.corpus, f"pairs-{run.found['pairs']}", lambda: _without_a_model(run, pairs))
    members = defaultdict(list)
    for index, pair in enumerate(pairs):
        for group in groups_of(pair):
            members[group].append(index)
    for group, own in members.items():
        for metric, won in wins.items():
            yield Measurement(
                None, group, metric, sum(won[i] for i in own) / len(own), f"{len(own)} minimal pairs"
            )


def _wins(margins: np.ndarray) -> list[float]:
    """Sums of the same numbers in another order differ in their last digits, and are still a tie."""
    return ((1 + np.sign(margins.round(9))) / 2).tolist()


def _without_a_model(run: Run, pairs: list[Pair]) -> dict[str, list[float]]:
    vocabulary = read_json(run.corpus / "corpus.json")["vocabulary"]
    train = read_column(run.corpus, "train", "text")
    sentences = [pair[key].split() for pair in pairs for key in SENTENCES]
    asked = pa.array(map(" ".join, sentences), train.type)

    counts = dict.fromkeys(vocabulary, 1)  # as if each had been seen once more, so that none is impossible
    for first in range(0, len(train), 50_000):
        for each in pc.value_counts(split_words(train[first : first + 50_000]).flatten()).to_pylist():
            counts[each["values"]] += each["counts"]
    total = sum(counts.values()) + len(train)  # the ends of sentences too
    frequency = np.array([sum(np.log(counts[word] / total) for word in words) for words in sentences])

    ngram = log_probabilities(run.corpus, asked).others
    return {
        "pairs_frequency": _wins(frequency[::2] - frequency[1::2]),
        "pairs_ngram": _wins(ngram[::2] - ngram[1::2]),
        "pairs_seen": pc.is_in(asked[::2], train).cast(pa.float64()).to_pylist(),
    }


def metrics(job: Job) -> list[Metric]:
    return BASELINES.declared(_MEANINGS, job.found["pair_groups"], {"pairs_seen": "neither"})


def compare(results: Results) -> Iterator[Comparison]:
    return BASELINES.compare(results, sum(bool(job.measure["pairs"]) for job in results.plan.cells.values()))


def blocks(results: Results) -> Iterator[Block]:
    if not (cells := list(BASELINES.cells(results))):
        return
    seen = iter(
        mean_of(rows, group, "pairs_seen", ".0%") for _, rows in cells for group in BASELINES.groups(rows)
    )
    yield Block(
        "Minimal pairs",
        "The score is the share of minimal pairs that a model gets right, and chance is 0.50. Three "
        "baselines show what the pairs give away: the model before training; token frequency, which ignores "
        "order; and an n-gram model. The table has means and "
        f"ranges over {results.seeds}.",
        [BASELINES.plot(results, "Minimal pairs right")],
        ("Pairs", "Model", "Untrained", "Frequency", "N-gram", "Good sentence was trained on"),
        [line if len(line) == 1 else [*line, next(seen)] for line in BASELINES.lines(results)],
    )


INSTRUMENT = Instrument("pairs", 1, measure, compare, blocks, metrics=metrics)
