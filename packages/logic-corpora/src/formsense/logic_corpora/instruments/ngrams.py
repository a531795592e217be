"""An n-gram baseline, with the interpolated Kneser-Ney smoothing of Chen and Goodman (1999).

Each order has one discount, n1 / (n1 + 2 n2), and the lowest is interpolated with the uniform distribution.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..errors import LogicError

MAX_ORDER = 8
MAX_ROWS = 1_000_000  # of train; counting more would take gigabytes
_LEAST_GAIN = 0.001  # the share of perplexity that a higher order has to save
_TABLE_PER_TOKEN = 16  # places, of five bytes each
_EOS, _BOS = 0, 1

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]


class Baseline(NamedTuple):
    order: int
    validation: Floats  # each sentence's log-probability, <eos> included
    others: Floats
    tokens: Floats  # those of `others`, token by token


def ngram_baseline(
    train: pa.Array, validation: pa.Array, others: pa.Array, vocabulary: Sequence[str]
) -> Baseline:
    """Score sentences with the order that suits `validation`, raising it until two in a row gain nothing.

    - `train`: the sentences to count, as a pyarrow array of strings.
    - `others`: further sentences to score, likewise.
    - `vocabulary`: every token that they may have.

    Returns the `order` that was chosen, and each sentence's log-probability in `validation` and `others`.
    `tokens` has that of each token of `others`, the ends included.
    """
    queries = pa.concat_arrays([validation, others])
    lengths = pc.list_value_length(_words(queries)).to_numpy() + 1
    best: Baseline | None = None
    margin = _LEAST_GAIN * lengths[: len(validation)].sum()
    skipped = lengths[: len(validation)].sum()
    for order, tokens in enumerate(token_probabilities(train[:MAX_ROWS], queries, vocabulary), start=1):
        sentences = np.add.reduceat(np.log(tokens), np.cumsum(lengths) - lengths)
        found = Baseline(
            order, sentences[: len(validation)], sentences[len(validation) :], np.log(tokens[skipped:])
        )
        if best is None or found.validation.sum() > best.validation.sum() + margin:
            best = found
        elif order == best.order + 2:
            break
    assert best is not None
    return best


def ngram_predictions(train: pa.Array, others: pa.Array, vocabulary: Sequence[str], order: int) -> Floats:
    """What the n-gram model of one order expects at each place of some sentences.

    - `train`, `others`, `vocabulary`: as in `ngram_baseline`.
    - `order`: from 1 to 8, such as the one that `ngram_baseline` chose.

    Returns a row for each token of `others`, the ends included. It has the probability of the end, and then
    that of each token of the vocabulary.
    """
    if not 1 <= order <= MAX_ORDER:
        raise LogicError(f"order = {order}: it must be from 1 to {MAX_ORDER}.")
    by_order = token_probabilities(train[:MAX_ROWS], others, vocabulary, of_all=True)
    return np.delete(next(islice(by_order, order - 1, None)), _BOS, axis=1)


class _Order(NamedTuple):
    counts: Integers  # of each n-gram
    contexts: Integers  # the number of each n-gram without its last token
    asked: Integers  # the n-gram that ends at each token of the queries
    usable: NDArray[np.bool_]  # whether so many tokens come before that one
    lasts: Integers | None  # each n-gram's last token, where all tokens' probabilities are wanted


def token_probabilities(
    train: pa.Array, queries: pa.Array, vocabulary: Sequence[str], of_all: bool = False
) -> Iterator[Floats]:
    """For order 1, 2, ..., the probability of each token of the queries, with <eos> after each sentence.

    With `of_all`, each place has a row with the probabilities of all tokens.
    """
    (known, known_places), (asked, asked_places) = _encode(train, vocabulary), _encode(queries, vocabulary)
    # N-grams are numbered over both texts at once, training first, and are counted in training alone.
    tokens, places = np.concatenate([known, asked]), np.concatenate([known_places, asked_places])
    at, width = len(known) + np.flatnonzero(asked_places), len(vocabulary) + 2
    lower = np.full((len(at), width) if of_all else len(at), 1 / (len(vocabulary) + 1))
    grams = np.zeros(len(tokens), np.int64)
    previous: _Order | None = None
    for order in range(1, MAX_ORDER + 1):
        shorter, (grams, contexts) = grams, _lengthen(grams, tokens, places >= order - 1, width)
        counts = np.bincount(grams[: len(known)], minlength=len(contexts))
        counts[0] = 0  # the text starts with <bos>
        if previous is not None:
            suffixes = np.zeros(len(contexts), np.int64)
            suffixes[grams] = shorter
            # Below the top order, an n-gram counts once for each token that it follows. One that starts
            # with <bos> follows none, and keeps its plain count.
            plain = previous.counts
            followed = np.bincount(suffixes[counts > 0], minlength=len(plain))
            lower = _interpolate(previous._replace(counts=np.where(followed, followed, plain)), lower)
        lasts = None
        if of_all:
            lasts = np.zeros(len(contexts), np.int64)
            lasts[grams] = tokens
        previous = _Order(counts, contexts, grams[at], places[at] >= order - 1, lasts)
        yield _interpolate(previous, lower)


def _lengthen(
    shorter: Integers, tokens: Integers, fits: NDArray[np.bool_], width: int
) -> tuple[Integers, Integers]:
    """Number the n-gram that ends at each token, given the (n-1)-grams. Also gives each number's context."""
    before = np.roll(shorter, 1)
    keys = np.where(fits, before * width + tokens, _BOS)  # what would reach past <bos> shares its number, 0
    if (possible := (int(shorter.max()) + 1) * width) <= _TABLE_PER_TOKEN * len(tokens):
        return _numbered_by_table(keys, possible, width)
    # Hashing is the main cost, and an n-gram with a part that occurs once needs none.
    single = (np.bincount(shorter) == 1)[shorter]
    single = (single | np.roll(single, 1)) & fits
    numbered, grams = pc.dictionary_encode(pa.array(keys[~single])), np.empty_like(shorter)
    grams[~single] = numbered.indices.to_numpy()
    grams[single] = len(numbered.dictionary) + np.arange(np.count_nonzero(single))
    return grams, np.concatenate([numbered.dictionary.to_numpy() // width, before[single]])


def _numbered_by_table(keys: Integers, possible: int, width: int) -> tuple[Integers, Integers]:
    """Where few n-grams are possible, a place for each is several times as quick as hashing."""
    occurs = np.zeros(possible, bool)
    occurs[keys] = True
    occurs[_BOS] = False
    distinct = np.concatenate([[_BOS], np.flatnonzero(occurs)])
    numbers = np.empty(possible, np.int32)
    numbers[distinct] = np.arange(len(distinct))
    return numbers[keys].astype(np.int64), distinct // width


def _interpolate(order: _Order, lower: Floats) -> Floats:
    counts, contexts, asked, usable, lasts = order
    once, twice = np.count_nonzero(counts == 1), np.count_nonzero(counts == 2)
    discount = once / (once + 2 * twice) if once and twice else 0.5
    totals, kinds = (np.bincount(contexts, weights)[contexts[asked]] for weights in (counts, counts > 0))
    own = counts[asked]
    if lasts is not None:
        wanted, places = np.unique(contexts[asked], return_inverse=True)
        seen = np.isin(contexts, wanted) & (counts > 0)
        table = np.zeros((len(wanted), lower.shape[1]), np.int64)
        table[np.searchsorted(wanted, contexts[seen]), lasts[seen]] = counts[seen]
        own = table[places]
        totals, kinds, usable = totals[:, None], kinds[:, None], usable[:, None]
    mixed = (np.maximum(own - discount, 0) + discount * kinds * lower) / np.maximum(totals, 1)
    return np.where(usable & (totals > 0), mixed, lower)


def _words(sentences: pa.Array) -> pa.Array:
    """The empty string has none, where Arrow would give it one."""
    words = pc.split_pattern(sentences, " ")
    empty = pc.equal(sentences, "")
    return pc.if_else(empty, pa.scalar([], words.type), words) if pc.any(empty).as_py() else words


def _encode(sentences: pa.Array, vocabulary: Sequence[str]) -> tuple[Integers, Integers]:
    """The sentences end to end, each between <bos> and <eos>, and each token's place after its <bos>."""
    words = _words(sentences)
    numbers = pc.index_in(words.flatten(), pa.array(vocabulary, sentences.type))
    if numbers.null_count:
        raise LogicError("A row has a token from outside the vocabulary. Run `formsense-logic verify`.")
    lengths = pc.list_value_length(words).to_numpy().astype(np.int64) + 2
    ends = np.cumsum(lengths)
    places = np.arange(ends[-1]) - np.repeat(ends - lengths, lengths)
    tokens, inner = np.where(places, _EOS, _BOS), places > 0
    inner[ends - 1] = False
    tokens[inner] = numbers.to_numpy() + 2
    return tokens, places
