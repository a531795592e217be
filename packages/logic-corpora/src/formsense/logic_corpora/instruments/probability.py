"""The exact probabilities of the `syntactic` generator, and the perplexity that no model can beat."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ..config import LogicConfig, checked
from ..constraints.holdout import held_out, kept_chance
from ..corpus.storage import SPLITS
from ..errors import LogicError
from ..language.connectives import Connective
from ..language.grammar import read_sentence

_POOLS = 400  # larger pools than a sentence needs by this much are too rare for a float to notice


def log_probability(sentence: str, config: LogicConfig | None = None, *, split: str = "train") -> float:
    """The natural logarithm of the chance that one draw for `syntactic` is this sentence, synonyms and all.

    It is -inf for text that the generator cannot write. `split` matters only where the settings hold
    something out: then `test` draws from the held-out sentences, and the other splits from the rest.

    - `sentence`: its tokens, separated by spaces.
    - `config`: the corpus's `LogicConfig`.

    Returns a number that is at most 0.
    """
    config = checked(config)
    if split not in SPLITS:
        raise LogicError(f"split must be one of {', '.join(SPLITS)}, not {split!r}.")
    language = config.language
    formula, grounded, _ = read_sentence(sentence, language)
    if formula is None or grounded or "Symbol_" in sentence:
        return -math.inf
    total, leaves, plain = 0.0, 0, []
    depths = [1]  # of each open node, and then of the node that comes next
    for token in sentence.split():
        sign = token.rstrip("0123456789")
        connective = language.by_sign.get(sign)
        plain.append(sign if connective else token)
        if token == ")":
            depths.pop()
        elif token == "(":
            total += _log(config.operator_chance(depths[-1]))
            depths.append(depths[-1] + 1)
        elif len(token) > len(sign) + 9 or int(token[len(sign) :]) > _choices(connective, config):
            return -math.inf
        elif connective:
            total -= math.log(len(language.connectives) * connective.synonyms)
        else:
            total, leaves = total + _log(1 - config.operator_chance(depths[-1])), leaves + 1
    if total == -math.inf:
        return total
    if config.holds_out:
        if held_out(" ".join(plain), formula.depth, config) != (split == "test"):
            return -math.inf
        total -= math.log(kept_chance(config)[split == "test"])
    return total + _log_leaves(leaves, len(formula.variables), config.symbols, config.poisson_lambda)


def _choices(connective: Connective | None, config: LogicConfig) -> int:
    return connective.synonyms if connective else config.symbols


def _log(chance: float) -> float:
    return math.log(chance) if chance > 0 else -math.inf


@lru_cache(maxsize=1 << 12)
def _log_leaves(leaves: int, distinct: int, symbols: int, rate: float) -> float:
    """The log-probability of one sequence of symbols: the pool must hold them, and each leaf pick its own."""
    sizes, chances = _pools(symbols, rate, distinct + _POOLS)
    fits = sizes >= distinct
    ways = np.log(sizes[fits, None] - np.arange(distinct)).sum(axis=1)
    total = np.logaddexp.reduce(chances[fits] + ways - leaves * np.log(sizes[fits]))
    return float(total - np.log(symbols - np.arange(distinct)).sum())


def _pools(symbols: int, rate: float, most: int) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """The sizes of a pool, min(1 + Poisson(rate), symbols), and their log-probabilities."""
    chances = np.cumsum([-rate, *(_log(rate / k) for k in range(1, most))])
    if symbols < most:
        chances = np.append(chances[: symbols - 1], np.logaddexp.reduce(chances[symbols - 1 :]))
    return np.arange(1, len(chances) + 1), chances


def best_perplexity(config: LogicConfig) -> float:
    """exp(entropy of a sentence / its mean number of tokens, <eos> included), with nothing held out."""
    connectives = config.language.connectives
    binary = len(config.language.binary) / len(connectives)
    naming = math.log(len(connectives)) + sum(math.log(c.synonyms) for c in connectives) / len(connectives)
    # For a subtree rooted at each depth, from the bottom up.
    entropy, tokens, leaves = 0.0, 1.0, np.array([0.0, 1.0])
    for depth in range(config.max_depth - 1, 0, -1):
        chance = config.operator_chance(depth)
        choice = -sum(p * math.log(p) for p in (chance, 1 - chance) if p)
        entropy = choice + chance * (naming + (1 + binary) * entropy)
        tokens = 1 - chance + chance * (3 + (1 + binary) * tokens)
        below, leaves = leaves, chance * binary * np.convolve(leaves, leaves)
        leaves[: len(below)] += chance * (1 - binary) * below
        leaves[1] += 1 - chance
    return math.exp((entropy + _symbol_entropy(leaves, config)) / (tokens + 1))


def _symbol_entropy(leaves: NDArray[np.float64], config: LogicConfig) -> float:
    """The entropy of the symbols given the shape, from the chance of each number of leaves."""
    sizes, chances = _pools(config.symbols, config.poisson_lambda, _POOLS)
    sizes, chances = sizes[chances > -36], chances[chances > -36]
    distinct = np.arange(1, sizes[-1] + 1)
    with np.errstate(divide="ignore"):
        ways = np.log(np.maximum(sizes[:, None] - distinct + 1, 0)).cumsum(axis=1)
    names = np.log(config.symbols - distinct + 1).cumsum()
    # Stirling numbers of the second kind: the ways to part the leaves among that many symbols.
    partitions, entropy = np.where(distinct == 1, 0.0, -np.inf), 0.0
    for count, chance in enumerate(leaves[1 : np.flatnonzero(leaves > 1e-15)[-1] + 1], start=1):
        if chance > 1e-15:
            one = np.logaddexp.reduce((chances - count * np.log(sizes))[:, None] + ways)
            entropy -= chance * float(np.exp(partitions + one) @ (one - names))
        partitions = np.logaddexp(partitions + np.log(distinct), np.append(-np.inf, partitions[:-1]))
    return entropy
