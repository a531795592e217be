"""The user's minimal pairs and classes of words, as [measure] names them."""

import unicodedata
import warnings
from collections.abc import Mapping
from contextlib import closing
from itertools import islice
from typing import Annotated, Any

from pydantic import Field

from formsense.studies.records.plan import SharedMeasures
from formsense.studies.sources.generators import Malformed, generated
from formsense.studies.sources.rows import in_our_words
from formsense.studies.sources.settings import GENERATOR, ColumnNames, CorpusSettings, Text
from formsense.trainers.config import Count
from formsense.trainers.data.pair_files import GROUPS, read_pairs
from formsense.trainers.data.pair_rows import SENTENCES, Pair
from formsense.trainers.errors import TrainerError


class MeasureSettings(SharedMeasures):
    pairs: Text = None
    pairs_size: Annotated[Count, Field(le=100_000)] = 1000  # from a generator
    pairs_columns: ColumnNames = None
    pairs_good: Text = None
    pairs_bad: Text = None
    classes: Text = None
    permutations: Annotated[Count, Field(le=10_000_000)] = 999


_FLAGS = {"Set --subset to one of": "Give the file of one of"}
_MOST_CLASSES = 30


def pairs_of(measure: MeasureSettings, corpus: CorpusSettings, notes: list[str]) -> list[Pair]:
    """A generator's pairs have a random stream of their own, so that they do not retrace the corpus."""
    source: Any = measure.pairs
    if not source:
        return []
    if GENERATOR.fullmatch(source):
        drawn = generated(source, [corpus.seed, 1], corpus.arguments, _pair, measure.pairs_size, pairs=True)
        with closing(drawn) as rows:
            source = list(islice(rows, measure.pairs_size))
        if not source:
            raise TrainerError(f"{measure.pairs} ended without giving a pair.")
    sides = measure.pairs_good or SENTENCES[0], measure.pairs_bad or SENTENCES[1]
    try:
        return read_pairs(source, None, sides, notes=notes, columns=measure.pairs_columns)
    except TrainerError as error:
        raise TrainerError(in_our_words(error, _FLAGS)) from None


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
