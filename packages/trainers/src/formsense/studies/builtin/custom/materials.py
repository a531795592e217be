"""The user's minimal pairs and classes of words, as [measure] names them."""

import re
import unicodedata
import warnings
from collections.abc import Mapping
from contextlib import closing
from itertools import islice
from typing import Annotated, Any

import numpy as np
from pydantic import Field, field_validator

from formsense.studies.folder.item_files import FIRST, OF_THE_RUN
from formsense.studies.records.contrast import ONE_IS_A_LIST
from formsense.studies.records.plan import SharedMeasures
from formsense.studies.sources.generators import Malformed, generated
from formsense.studies.sources.grammar_rows import grammar_of
from formsense.studies.sources.rows import in_our_words
from formsense.studies.sources.settings import ColumnNames, CorpusSettings, Text
from formsense.studies.sources.transforms import transform_of
from formsense.studies.sources.users_code import PICKLED, SPEC, shown
from formsense.trainers.config import Count, FalseIsOff
from formsense.trainers.data.cells import Row
from formsense.trainers.data.pair_files import GROUPS, read_pairs
from formsense.trainers.data.pair_rows import SENTENCES, Pair
from formsense.trainers.errors import TrainerError

from .per_item.functions import name_of
from .per_item.usual import RIVAL, USUAL

_OURS = [*FIRST, *OF_THE_RUN, "perplexity", "items", "vocabulary", "pairs", "pairs_seen", "probe", "lookup"]
_OURS += ["entropy", "validation_floor", "pretraining_steps", "pretraining_loss"]
_TAKEN = re.compile(
    rf"{'|'.join(_OURS)}|commonest_target|{RIVAL}.*|.*_(untrained|ngram|lookup|commonest|ideal)"
    r"|(train|validation|test)_(rows|distinct|overlap|tokens|unknown|dropped)"
)


class MeasureSettings(SharedMeasures):
    """What is measured beside the loss and the share of rows that are correct.

    - `metrics`: a list of functions of your own, as "FILE.py:FUNCTION", and of "first_token" and
      "token_accuracy".
    - `pairs`: minimal pairs, from a file or from a generator.
    - `pairs_size`: how many to draw from a generator.
    - `pairs_good`, `pairs_bad`, `pairs_columns`: for a file of pairs, as `--good`, `--bad` and `--columns` of
      `formsense-pairs`.
    - `classes`: a file of word classes for the exemplar probe, with lines such as `plural: dogs cats`.
    - `permutations`: the relabellings behind each run's p-value for that probe.
    """

    pairs: Text = None
    pairs_size: Annotated[Count, Field(le=100_000)] = 1000  # from a generator
    pairs_columns: ColumnNames = None
    pairs_good: Text = None
    pairs_bad: Text = None
    classes: Text = None
    permutations: Annotated[Count, Field(le=10_000_000)] = 999
    metrics: Annotated[list[str] | None, ONE_IS_A_LIST, FalseIsOff] = None

    @field_validator("metrics")
    @classmethod
    def _check_metrics(cls, specs: list[str] | None) -> list[str] | None:
        names = [name_of(spec) for spec in specs or ()]
        for spec, name in zip(specs or (), names, strict=True):
            found = SPEC.fullmatch(spec)
            if spec not in USUAL and not (found and (found["function"] or spec.endswith(PICKLED))):
                raise ValueError(f"write FILE.py:FUNCTION for {spec!r}, or one of {', '.join(USUAL)}")
            if names.count(name) > 1:
                raise ValueError(f"two metrics are named {name}")
            if spec not in USUAL and _TAKEN.fullmatch(name):
                raise ValueError(f"the tables have a column or a metric {name} of their own, so rename yours")
        return specs


_FLAGS = {"Set --subset to one of": "Give the file of one of"}
_MOST_CLASSES = 30


def pairs_of(measure: MeasureSettings, corpus: CorpusSettings, notes: list[str]) -> list[Pair]:
    """A generator's pairs have a random stream of their own, so that they do not retrace the corpus."""
    source: Any = measure.pairs
    if not source:
        return []
    if SPEC.fullmatch(source):
        arguments: dict[str, Any] = corpus.arguments
        if grammar := grammar_of(corpus):
            arguments = {
                "switches": {int(each): corpus.switches.get(each, False) for each in grammar.switches}
            }
        drawn = generated(source, [corpus.seed, 1], arguments, _pair, measure.pairs_size, pairs=True)
        with closing(drawn) as rows:
            source = list(islice(rows, measure.pairs_size))
        if not source:
            raise TrainerError(f"{shown(str(measure.pairs))} ended without giving a pair.")
    sides = measure.pairs_good or SENTENCES[0], measure.pairs_bad or SENTENCES[1]
    try:
        pairs = read_pairs(source, None, sides, notes=notes, columns=measure.pairs_columns)
    except TrainerError as error:
        raise TrainerError(in_our_words(error, _FLAGS)) from None
    return _transformed(pairs, corpus, notes) if corpus.transform else pairs


def _transformed(pairs: list[Pair], corpus: CorpusSettings, notes: list[str]) -> list[Pair]:
    """A model is asked in the language that it learned. Both sentences get the same random numbers."""
    found = []
    with transform_of(corpus) as transform:
        for index, pair in enumerate(pairs):
            rows = [Row(pair[key], None) for key in SENTENCES]
            good, bad = (transform(row, np.random.default_rng([corpus.seed, 4, index])) for row in rows)
            if good and bad and good.source != bad.source:
                found.append(pair | dict(zip(SENTENCES, (good.source, bad.source), strict=True)))
    if not found:
        raise TrainerError(f"The transform {shown(str(corpus.transform))} left none of the minimal pairs.")
    if len(found) < len(pairs):
        notes.append(
            f"Of {len(pairs):,} minimal pairs, {len(found):,} are left. The transform dropped the others, or "
            "made their two sentences the same."
        )
    return found


def _pair(row: Any) -> dict[str, Any]:
    if not isinstance(row, Mapping) or not {*SENTENCES} <= row.keys() <= {*SENTENCES, *GROUPS}:
        raise Malformed(
            'A pair is {"sentence_good": "…", "sentence_bad": "…"}, and may have "groups": ["…"] too.'
        )
    if not all(isinstance(row[key], str) and row[key].strip() for key in SENTENCES):
        raise Malformed("Each of its sentences must be one string, and not an empty one.")
    return dict(row)


def classes_of(measure: MeasureSettings, notes: list[str]) -> dict[str, list[str]]:
    if not measure.classes:
        return {}
    from formsense.probing import read_classes

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        classes = read_classes(measure.classes)
    notes += [str(each.message) for each in caught]
    if len(classes) > _MOST_CLASSES:
        raise TrainerError(f"{measure.classes} has {len(classes)} classes, and the limit is {_MOST_CLASSES}.")
    if small := [name for name, words in classes.items() if len(words) < 2]:
        raise TrainerError(
            f"{measure.classes}: the class {small[0]!r} has one word, and the probe needs two."
        )
    return {name: [unicodedata.normalize("NFC", word) for word in words] for name, words in classes.items()}
