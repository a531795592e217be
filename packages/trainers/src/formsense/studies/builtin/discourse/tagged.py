"""The copy-tagged n-gram learner, which adds up a weight for each short run of tokens in a formula.

Each symbol is first replaced by a tag: Y if the text has said it, N if it has said its negation, and U
otherwise. Synonyms are merged. So the learner is given what a model must find, but it composes nothing.
"""

import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from formsense.logic_corpora import DiscourseConfig
from formsense.studies.records.run import Run
from formsense.studies.sources.store import read_column

from .design import EVALUATION

LONGEST = 9  # tokens in an n-gram, among which the formula's start and end count
_SENTENCES = 250_000  # the first so many of training are learned from
_PENALTY = 1.0
_STEPS = 100
_BASE = np.uint64(0x9E3779B97F4A7C15)  # any large odd number
_SYMBOL = re.compile(r"sym\d")
_LITERAL = re.compile(r"(sym\d)|(\S+) \( (sym\d) \)")
Tags = Mapping[str, str]


def continuations(run: Run, questions: Sequence[Mapping[str, Any]]) -> np.ndarray:
    """The learner's log-odds that each question's formula belongs with its tags."""
    language = run.corpus_settings.language
    signs = {token: each.sign for each in language.connectives for token in each.tokens}
    formulas = []
    for each in questions:
        text = " ".join(signs.get(word, word) for word in f"{each['given']} {each['asked']}".split())
        if run.corpus.name == EVALUATION:
            formulas.append(_tagged_source(text.removesuffix(" <sep> T"), run.corpus_settings))
        else:
            *_, (formula, tags) = _with_tags(text.removesuffix(" .").split(" . "), run.corpus_settings)
            formulas.append(_tagged(formula, tags))
    known, weights = _fitted(run.corpus, run.corpus_settings.model_dump_json())
    rows, codes = _ngrams(formulas)
    places = np.searchsorted(known, codes).clip(max=len(known) - 1)
    return np.bincount(rows, weights[places] * (known[places] == codes), len(formulas))


def _tagged(formula: str, tags: Tags) -> str:
    return _SYMBOL.sub(lambda symbol: tags.get(symbol[0], "U"), formula)


def _with_tags(formulas: Iterable[str], config: DiscourseConfig) -> Iterator[tuple[str, Tags]]:
    """Each sentence of a text, with what those before it have said."""
    negations = [each.sign for each in config.language.unary if each.table == "10"]
    tags: Tags = {}
    for formula in formulas:
        yield formula, tags
        if literal := _LITERAL.fullmatch(formula):
            plain, connective, negated = literal.groups()
            if plain:
                tags = {**tags, plain: "Y"}
            elif connective in negations:
                tags = {**tags, negated: "N"}


def _tagged_source(source: str, config: DiscourseConfig) -> str:
    """A row of the evaluation corpus begins with its world."""
    *world, formula = source.split(" ", 2 * config.symbols)
    return _tagged(
        formula, {name: "NY"[value == "T"] for name, value in zip(world[::2], world[1::2], strict=True)}
    )


def _examples(corpus: Path, config: DiscourseConfig) -> tuple[Counter[str], Counter[str]]:
    """Tagged formulas that belong, and ones that do not.

    In a text, the second kind have the tags of a random place in the corpus. No truth value is used.
    """
    texts = read_column(corpus, "train", "formulas")
    if corpus.name == EVALUATION:
        columns = texts, *(read_column(corpus, "train", name) for name in ("worlds", "target"))
        found = {"T": Counter[str](), "F": Counter[str]()}
        for (formula,), (world,), target in zip(
            *(each[:_SENTENCES].to_pylist() for each in columns), strict=True
        ):
            tags = {f"sym{at}": "NY"[value == "T"] for at, value in enumerate(world, 1)}
            found[target][_tagged(formula, tags)] += 1
        return found["T"], found["F"]
    every = (pair for text in texts for pair in _with_tags(text.as_py(), config))
    said = list(islice(every, _SENTENCES))
    elsewhere = np.random.default_rng(config.seed).permutation(len(said))
    return (
        Counter(_tagged(formula, tags) for formula, tags in said),
        Counter(_tagged(formula, said[at][1]) for (formula, _), at in zip(said, elsewhere, strict=True)),
    )


def _ngrams(formulas: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """For each n-gram in any of the formulas: which formula, and a number that stands for its tokens."""
    words = [["<start>", *each.split(), "<end>"] for each in formulas]
    numbers = {word: zlib.crc32(word.encode()) for word in set(chain(*words))}
    tokens = np.array([numbers[word] for own in words for word in own], np.uint64)
    rows = np.repeat(np.arange(len(words), dtype=np.int32), [len(own) for own in words])
    codes = np.zeros(len(tokens) + 1, np.uint64)
    found = []
    for extra in range(min(LONGEST, len(tokens))):
        codes = codes[:-1] * _BASE + tokens[extra:]
        inside = rows[: len(codes)] == rows[extra:]
        found.append((rows[extra:][inside], codes[inside]))
    return np.concatenate([each for each, _ in found]), np.concatenate([each for _, each in found])


@lru_cache(maxsize=1)
def _fitted(corpus: Path, settings: str) -> tuple[np.ndarray, np.ndarray]:
    """The n-grams in order, and their weights by logistic regression."""
    from scipy.optimize import minimize
    from scipy.sparse import csr_array
    from scipy.special import expit

    belonging, others = _examples(corpus, DiscourseConfig.model_validate_json(settings))
    formulas = list(belonging | others)
    yes, no = (np.array([counts[each] for each in formulas]) for counts in (belonging, others))
    rows, codes = _ngrams(formulas)
    known, columns = np.unique(codes, return_inverse=True)
    features = csr_array((np.ones(len(rows)), (rows, columns)))
    # Common n-grams get smaller steps, without which the fit would take thousands.
    scale = (features.T @ (yes + no) / 4 + _PENALTY) ** -0.5

    def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        weights = scaled * scale
        odds = features @ weights
        value = yes @ np.logaddexp(0, -odds) + no @ np.logaddexp(0, odds) + _PENALTY * weights @ weights / 2
        return value, (features.T @ ((yes + no) * expit(odds) - yes) + _PENALTY * weights) * scale

    best = minimize(loss, np.zeros(len(known)), jac=True, method="L-BFGS-B", options={"maxiter": _STEPS})
    return known, best.x * scale
