"""The tagged learners, which add up a weight for each short run of tokens, or for each two symbols.

Each symbol is first replaced by a tag: Y if the text has said it, N if it has said its negation, and U
otherwise. Synonyms are merged. So a learner is given what a model must find, but it composes nothing.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from formsense.logic_corpora import DiscourseConfig
from formsense.studies.records.run import Run
from formsense.studies.sources.store import read_column

from .design import EVALUATION
from .features import Features, ngrams, skip_grams

_SENTENCES = 250_000  # the first so many of training are learned from
_LONG = 14  # tokens, in the formulas that the skip-gram learner is fitted to
_LONG_FORMULAS = 30_000
_PENALTY = 1.0
_STEPS = 100
_SHARPENING = 3  # which helps the skip-gram learner on the twins
_SYMBOL = re.compile(r"sym\d")
_LITERAL = re.compile(r"(sym\d)|(\S+) \( (sym\d) \)")
Tags = Mapping[str, str]
Questions = Sequence[Mapping[str, Any]]
Reader = Callable[[Sequence[str]], Features]
Examples = Callable[[Path, DiscourseConfig], tuple[Counter[str], Counter[str]]]


def by_ngrams(run: Run, questions: Questions) -> np.ndarray:
    return _log_odds(run, questions, ngrams, _examples)


def by_skip_grams(run: Run, questions: Questions) -> np.ndarray:
    """A log-probability, which levels off as the probability of a true formula does."""
    return -np.logaddexp(0, -_SHARPENING * _log_odds(run, questions, skip_grams, _answered))


def _log_odds(run: Run, questions: Questions, read: Reader, examples: Examples) -> np.ndarray:
    """That each question's formula belongs with its tags."""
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
    known, weights = _fitted(run.corpus, run.corpus_settings.model_dump_json(), read, examples)
    rows, codes = read(formulas)
    places = np.searchsorted(known, codes).clip(max=len(known) - 1)
    return np.bincount(rows, weights[places] * (known[places] == codes), len(formulas))


def _tagged(formula: str, tags: Tags) -> str:
    return _SYMBOL.sub(lambda symbol: tags.get(symbol[0], "U"), formula)


def _in_world(formula: str, values: Iterable[bool]) -> str:
    """From the value of each symbol, in order."""
    return _tagged(formula, {f"sym{at}": "NY"[value] for at, value in enumerate(values, 1)})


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
    return _in_world(formula, (value == "T" for value in world[1::2]))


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
            found[target][_in_world(formula, (value == "T" for value in world))] += 1
        return found["T"], found["F"]
    every = (pair for text in texts for pair in _with_tags(text.as_py(), config))
    said = list(islice(every, _SENTENCES))
    elsewhere = np.random.default_rng(config.seed).permutation(len(said))
    return (
        Counter(_tagged(formula, tags) for formula, tags in said),
        Counter(_tagged(formula, said[at][1]) for (formula, _), at in zip(said, elsewhere, strict=True)),
    )


def _answered(corpus: Path, config: DiscourseConfig) -> tuple[Counter[str], Counter[str]]:
    """Long formulas of training, each with the tags of a random world: the true ones and the false ones."""
    said = (each for text in read_column(corpus, "train", "formulas") for each in text.as_py())
    long = (each for each in said if len(each.split()) >= _LONG)
    rng = np.random.default_rng(config.seed)
    tables = {each.sign: each.table for each in config.language.connectives}
    found = {"1": Counter[str](), "0": Counter[str]()}
    for formula in islice(long, _LONG_FORMULAS):
        tagged = _in_world(formula, rng.integers(2, size=config.symbols).tolist())
        found[_truth(tagged, tables)][tagged] += 1
    return found["1"], found["0"]


def _truth(tagged: str, tables: Mapping[str, str]) -> str:
    """As a digit. It only labels the examples."""
    stack: list[str] = []
    for word in tagged.split():
        if word == ")":
            operands, table = stack.pop(), stack.pop()
            if len(table) == 4:
                operands = stack.pop() + operands
            stack.append(table[int(operands, 2)])
        elif word != "(":
            stack.append(tables.get(word) or str(int(word == "Y")))
    return stack[0]


@lru_cache(maxsize=2)
def _fitted(corpus: Path, settings: str, read: Reader, examples: Examples) -> tuple[np.ndarray, np.ndarray]:
    """The features in order, and their weights by logistic regression."""
    from scipy.optimize import minimize
    from scipy.sparse import csr_array
    from scipy.special import expit

    belonging, others = examples(corpus, DiscourseConfig.model_validate_json(settings))
    formulas = list(belonging | others)
    if not formulas:  # a tiny corpus may have no long one
        return np.zeros(1, np.uint64), np.zeros(1)
    yes, no = (np.array([counts[each] for each in formulas]) for counts in (belonging, others))
    rows, codes = read(formulas)
    known, columns = np.unique(codes, return_inverse=True)
    features = csr_array((np.ones(len(rows)), (rows, columns)))
    # Common features get smaller steps, without which the fit would take thousands.
    scale = (features.T @ (yes + no) / 4 + _PENALTY) ** -0.5

    def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        weights = scaled * scale
        odds = features @ weights
        value = yes @ np.logaddexp(0, -odds) + no @ np.logaddexp(0, odds) + _PENALTY * weights @ weights / 2
        return value, (features.T @ ((yes + no) * expit(odds) - yes) + _PENALTY * weights) * scale

    best = minimize(loss, np.zeros(len(known)), jac=True, method="L-BFGS-B", options={"maxiter": _STEPS})
    return known, best.x * scale
