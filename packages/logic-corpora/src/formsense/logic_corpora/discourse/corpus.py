"""The four corpora of the discourse study: their rows, and how probable a text is."""

import math
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import LogicError
from .config import DiscourseConfig
from .prior import all_forms, held_out_forms, summed
from .speaker import SIZES, Speaker
from .trees import END, Grammar, Node
from .verification import fault

NAMES = ("truthful", "informative", "control", "evaluation")
_SPLITS = ("train", "validation", "test")
_CHUNK = 10_000
_LEAST_ACCEPTED = 1e-3
_PLACES, _BLIND_TEXTS, _SMOOTHING = 4, 30_000, 20  # the blind learner pools all sentences from the fourth on


class Discourse:
    """One corpus of texts about a hidden world, with its ideal learner.

    `name` is "truthful", "informative", "control" or "evaluation", and `config` a `DiscourseConfig`. Settings
    for which the ideal learner is too much work raise `LogicError`.
    """

    def __init__(self, name: str, config: DiscourseConfig | None = None) -> None:
        if name not in NAMES:
            raise LogicError(f"{name!r} is not one of {', '.join(NAMES)}.")
        self.name, self.config = name, config or DiscourseConfig()
        self._grammar = grammar = Grammar(
            self.config.language, self.config.symbols, self.config.max_depth, self.config.gamma
        )
        forms = all_forms(grammar)
        self._held_out = held_out_forms(forms, self.config.seed)
        seen = (form[2:] for code, form in forms.items() if code not in self._held_out)
        tables, masses = summed(seen, grammar.everywhere)
        stop = masses @ SIZES[tables] / grammar.worlds / (self.config.sentences - 1)
        alpha = self.config.alpha if name == "informative" else 0.0
        self._speaker = Speaker(tables, masses, grammar.worlds, alpha, stop, name != "control")
        if self._speaker.total(grammar.everywhere).min() < _LEAST_ACCEPTED:
            raise LogicError(
                f"With alpha = {alpha:g}, the speaker would pass over more than {1 / _LEAST_ACCEPTED:,.0f} "
                "sentences for its first, which is the limit. Lower alpha, or use fewer symbols."
            )

    @property
    def vocabulary(self) -> list[str]:
        """The tokens, which are the same for all four corpora."""
        return [*self._grammar.vocabulary, "<sep>", "T", "F"]

    def rows(self, split: str) -> Iterator[pa.Table]:
        """The rows of "train", "validation" or "test", in tables of up to 10,000.

        A row has a `text`, or for "evaluation" a `source` and a `target`. `formulas` lists its sentences
        without synonyms, and `worlds` the world that each is about, such as "TFT".
        """
        if split not in _SPLITS:
            raise LogicError(f"{split!r} is not one of {', '.join(_SPLITS)}.")
        rng = np.random.default_rng([self.config.seed, NAMES.index(self.name), _SPLITS.index(split)])
        size = getattr(self.config, f"{split}_size")
        for start in range(0, size, _CHUNK):
            count = min(_CHUNK, size - start)
            yield self._evaluated(rng, count) if self.name == "evaluation" else self._texts(rng, count)

    def log_probability(self, text: str, *, ended: bool = True) -> float:
        """The ideal learner's natural logarithm of the probability of a text, which may be minus infinity.

        Without `ended`, it is that of all texts that begin so. A sentence of a held-out form is scored as if
        the speaker could have said it.
        """
        nodes = self._sentences(text)
        weight = self._speaker.log_weight([node.table for node in nodes], ended)
        # The corpus leaves out the empty texts.
        return (
            weight
            + sum(node.log_prior for node in nodes)
            - math.log1p(-math.exp(self._speaker.log_weight([], True)))
        )

    def blind_log_probability(self, text: str) -> float:
        """The same for a whole text and a learner that forgets each sentence at once.

        It knows the grammar, and how common each truth table and the end are at that point of a text.
        """
        nodes, (tables, ends) = self._sentences(text), self._blind
        return float(
            sum(node.log_prior + tables[min(at, _PLACES - 1), node.table] for at, node in enumerate(nodes))
            + ends[min(len(nodes), _PLACES - 1)]
        )

    def fault(self, row: Mapping[str, Any]) -> str | None:
        """What is wrong with one of `rows`, as a SAT solver finds it, or None."""
        return fault(row, self.config, self._held_out, self.name != "control")

    def _sentences(self, text: str) -> list[Node]:
        if self.name == "evaluation":
            raise LogicError("The evaluation corpus has no speaker, and so no probabilities.")
        *sentences, rest = text.split(END)
        if rest.strip() or not sentences:
            raise LogicError(f"Each sentence must end with “{END}”, and {text[-80:]!r} does not.")
        return list(map(self._grammar.read, sentences))

    def _speak(self, rng: np.random.Generator, count: int) -> tuple[np.ndarray, ...]:
        """The sentences in order: each one's text, world, table and nodes.

        Every text is offered a draw from the prior or a stop, and takes it with the chance that the rest of
        its weight gives. Nothing that the ideal learner has summed is used, so tests can compare the two.
        """
        grammar, speaker, said = self._grammar, self._speaker, []
        going, worlds = np.arange(count), rng.integers(grammar.worlds, size=count)
        contexts, begun = np.full(count, grammar.everywhere), np.zeros(count, bool)
        while len(going):
            drawn, stops = (
                grammar.draw(rng, len(going)),
                rng.random(len(going)) * (1 + speaker.stop) < speaker.stop,
            )
            tables, forms = grammar.tables_and_forms(drawn)
            tables[stops] = grammar.everywhere
            left = contexts[going] & tables
            taken = (tables >> worlds[going] & 1).astype(bool) & (stops | ~np.isin(forms, self._held_out))
            taken &= rng.random(len(going)) < np.maximum(SIZES[left], 1.0) ** -speaker.alpha
            spoken, stopped = taken & ~stops, taken & stops
            texts = going[spoken]
            said.append((texts, worlds[texts], tables[spoken], drawn[:, spoken]))
            begun[texts] = True
            anew = going[stopped & ~begun[going]]  # an empty text starts over
            if speaker.one_world:
                contexts[texts] = left[spoken]
            else:
                anew = going[taken]
            worlds[anew] = rng.integers(grammar.worlds, size=len(anew))
            going = going[~(stopped & begun[going])]
        parts = [np.concatenate(each, axis=-1) for each in zip(*said, strict=True)]
        order = np.argsort(parts[0], kind="stable")
        return tuple(each[..., order] for each in parts)

    def _texts(self, rng: np.random.Generator, count: int) -> pa.Table:
        texts, worlds, _, drawn = self._speak(rng, count)
        ends = np.searchsorted(texts, np.arange(count + 1))
        sentences, formulas = self._grammar.write(drawn, rng)
        joined = pc.binary_join(pa.ListArray.from_arrays(ends, sentences), f" {END} ")
        return pa.table(
            {"text": pc.binary_join_element_wise(joined, END, " "), **self._about(ends, formulas, worlds)}
        )

    def _evaluated(self, rng: np.random.Generator, count: int) -> pa.Table:
        grammar = self._grammar
        drawn = grammar.draw(rng, 0)
        while drawn.shape[1] < count:
            more = grammar.draw(rng, count)
            drawn = np.hstack((drawn, more[:, ~np.isin(grammar.tables_and_forms(more)[1], self._held_out)]))
        drawn, worlds = drawn[:, :count], rng.integers(grammar.worlds, size=count)
        sentences, formulas = grammar.write(drawn, rng)
        given = pa.array([assignment(grammar, world) for world in range(grammar.worlds)]).take(worlds)
        targets = pa.array(["F", "T"]).take(grammar.tables_and_forms(drawn)[0] >> worlds & 1)
        columns = {"source": pc.binary_join_element_wise(given, sentences, " "), "target": targets}
        return pa.table(columns | self._about(np.arange(count + 1), formulas, worlds))

    def _about(self, ends: np.ndarray, formulas: pa.Array, worlds: np.ndarray) -> dict[str, pa.Array]:
        spelt = pa.array([values(self._grammar, world) for world in range(self._grammar.worlds)]).take(worlds)
        return {
            name: pa.ListArray.from_arrays(ends, own)
            for name, own in (("formulas", formulas), ("worlds", spelt))
        }

    @cached_property
    def _blind(self) -> tuple[np.ndarray, np.ndarray]:
        """By place: what a table adds to a sentence's log prior, and the log of a stop's chance."""
        speaker = self._speaker
        texts, _, tables, _ = self._speak(np.random.default_rng(self.config.seed), _BLIND_TEXTS)
        places = np.minimum(np.arange(len(texts)) - np.searchsorted(texts, texts), _PLACES - 1)
        counts, prior = np.zeros((_PLACES, speaker.everywhere + 1)), np.zeros(speaker.everywhere + 1)
        np.add.at(counts, (places, tables), 1)
        prior[speaker.tables] = speaker.masses
        counts += _SMOOTHING * prior
        ends = np.bincount(np.minimum(np.bincount(texts), _PLACES - 1), minlength=_PLACES)
        totals = counts.sum(1) + ends
        with np.errstate(divide="ignore"):
            return np.log(counts / totals[:, None] / np.where(prior, prior, 1)), np.log(ends / totals)


def values(grammar: Grammar, world: int) -> str:
    return "".join("FT"[world >> symbol & 1] for symbol in range(len(grammar.names)))


def assignment(grammar: Grammar, world: int) -> str:
    return " ".join(map(" ".join, zip(grammar.names, values(grammar, world), strict=True)))
