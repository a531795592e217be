"""Minimal pairs: a valid held-out sentence, and the same with one token changed to break the rule."""

import itertools
import os
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ..config import LogicConfig
from ..constraints import KNOWN
from ..constraints.constraint import Constraint, Judge
from ..constraints.holdout import held_out
from ..constraints.sampling import Sampler
from ..corpus.folder import Manifest, choose_corpora, read_rows
from ..errors import LogicError
from . import ngrams
from .swaps import Sentence, is_broken
from .templates import template_counts

MAX_PAIRS = 1_000_000
# A round of the search ends after so many sentences, or so much work.
_ROUND, _ROUND_WORK = 5_000, 2_000_000
_DRAWS_PER_PAIR = 200

Pair = dict[str, Any]
Couple = tuple[str, str, str]  # a kind, and two connectives or truth values that are swapped either way


def minimal_pairs(folder: str | os.PathLike[str], name: str, *, size: int = 1000) -> list[Pair]:
    """Up to `size` pairs of each kind for one corpus, with as many in each direction as in its reverse.

    The same corpus gives the same pairs. `syntactic` has no rule to break, and gives none. A bad sentence of
    `informativity` is not a smallest one for any worlds, since a model never sees a row's own. Good sentences
    come from `validation`, then `test`, then fresh draws, and a formula gives one pair. The search ends after
    about 200 sentences for each pair, or 10,000 in a row without one.

    - `folder`, `name`: a dataset folder, and one of its corpora.

    Returns a list of dictionaries, each with a `sentence_good`, a `sentence_bad` and what the baselines
    prefer.
    """
    root, manifests = choose_corpora(Path(folder), [name])
    return corpus_pairs(root / name, manifests[name], size)


def corpus_pairs(corpus: Path, manifest: Manifest, size: int) -> list[Pair]:
    if not isinstance(size, int) or not 2 <= size <= MAX_PAIRS:
        raise LogicError(f"size must be a whole number from 2 to {MAX_PAIRS:,}, not {size!r}.")
    if not KNOWN[corpus.name].breaks:
        return []
    rows, config = read_rows(corpus, manifest), LogicConfig(**manifest["settings"])
    pairs = _Search(KNOWN[corpus.name], config, rows).run(size // 2)
    if pairs:
        sides = pa.array(
            [p[f"sentence_{side}"] for p in pairs for side in ("good", "bad")], pa.large_string()
        )
        scored = ngrams.ngram_baseline(
            rows["train"]["text"], rows["validation"]["text"], sides, manifest["vocabulary"]
        )
        for pair, (good, bad) in zip(pairs, scored.others.reshape(-1, 2).tolist(), strict=True):
            prefers = 0.5 if abs(good - bad) < 1e-9 else float(good > bad)
            pair |= {"ngram_good": good, "ngram_bad": bad, "ngram_prefers_good": prefers}
        train = rows["train"]["text"][: ngrams.MAX_ROWS].to_pylist()
        counts = template_counts(train, sides.to_pylist(), config.language)
        for pair, good, bad in zip(pairs, counts[::2], counts[1::2], strict=True):
            pair["template_prefers_good"] = 0.5 if good == bad else float(good > bad)
    return pairs


class _Search:
    def __init__(self, constraint: Constraint, config: LogicConfig, rows: dict[str, pa.RecordBatch]) -> None:
        self.constraint, self.config, self.judge = constraint, config, Judge(config)
        self.random = Random(f"{config.seed}/{constraint.name}/swaps").random
        self.trained = set(rows["train"]["formula"].to_pylist())
        self.known = set(pc.unique(pc.split_pattern(rows["train"]["text"], " ").flatten()).to_pylist())
        self.synonyms = {
            c.name: [t for t in c.tokens if t in self.known] for c in config.language.connectives
        }
        self.used: set[str] = set()
        self.sentences = self._sentences(rows)
        self.couples: list[Couple] = [
            ("operator", a.name, b.name)
            for a, b in itertools.combinations(config.language.connectives, 2)
            if a.arity == b.arity and a.table != b.table and self.synonyms[a.name] and self.synonyms[b.name]
        ]
        if self.known >= {"T", "F"}:
            self.couples.append(("truth-value", "T", "F"))
        self.found: dict[Couple, list[Pair]] = {way: [] for c in self.couples for way in _both_ways(c)}

    def _sentences(self, rows: dict[str, pa.RecordBatch]) -> Iterator[tuple[str, str, int, str]]:
        for split in ("validation", "test"):
            for row in rows[split].to_pylist():
                yield row["text"], row["formula"], row["depth"], split
        symbols = sorted(token for token in self.known if token.startswith("sym"))
        if self.constraint.from_worlds and 1 << len(symbols) < self.config.targets + self.config.alternatives:
            return
        sampler = Sampler(self.config, symbols, f"{self.constraint.name}/pairs")
        while True:
            text, formula, _, depth, *_ = self.constraint.draw(sampler)
            yield text, formula, depth, "fresh"

    def run(self, half: int) -> list[Pair]:
        """A kind's couples share its pairs evenly. What one cannot supply goes to the others."""
        live, quota = list(self.couples), dict.fromkeys(self.couples, 0)
        kinds = list(dict.fromkeys(kind for kind, _, _ in live))
        while live:
            before = dict(quota)
            for kind in kinds:
                takers = [couple for couple in live if couple[0] == kind]
                spare = half - sum(count for couple, count in quota.items() if couple[0] == kind)
                for at, couple in enumerate(takers):
                    quota[couple] += spare // len(takers) + (at < spare % len(takers))
            if quota == before:
                break
            self._fill({way: quota[couple] for couple in live for way in _both_ways(couple)})
            had = {couple: min(len(self.found[way]) for way in _both_ways(couple)) for couple in quota}
            live, quota = [couple for couple in live if had[couple] == quota[couple]], had
        # The directions alternate, so that the first rows of a kind are balanced too.
        return [
            self.found[way][at]
            for kind in kinds
            for at in range(half)
            for couple in self.couples
            if couple[0] == kind and at < quota[couple]
            for way in _both_ways(couple)
        ]

    def _fill(self, quota: dict[Couple, int]) -> None:
        wanted = {
            way: count - len(self.found[way]) for way, count in quota.items() if count > len(self.found[way])
        }
        rounds, idle = 10 + sum(wanted.values()) * _DRAWS_PER_PAIR // _ROUND, 0
        while wanted and rounds and idle < 2:
            rounds, idle, end = rounds - 1, idle + 1, self.judge.work + _ROUND_WORK
            for text, formula, depth, source in itertools.islice(self.sentences, _ROUND):
                if formula not in self.used and (way := self._take(text, formula, depth, source, wanted)):
                    self.used.add(formula)
                    wanted[way], idle = wanted[way] - 1, 0
                    if not wanted[way]:
                        del wanted[way]
                if not wanted or self.judge.work > end:
                    break

    def _take(
        self, text: str, formula: str, depth: int, source: str, wanted: dict[Couple, int]
    ) -> Couple | None:
        """Make a pair of the sentence if it can, with the change's place drawn uniformly.

        The direction that is furthest behind has first claim, or the commoner would use up a small language.
        """
        if not self._is_new(formula, depth) or not self.known.issuperset(text.split(" ")):
            return None
        sentence, random = Sentence(text, formula, self.config), self.random
        # The kind is drawn first, so that neither is left with the sentences that the other has no use for.
        kinds = sorted({kind for kind, _, _ in wanted})
        changes = self._flips if kinds[int(random() * len(kinds))] == "truth-value" else self._swaps
        for way, place, token in changes(sentence, depth, wanted):
            bad = " ".join([*sentence.tokens[:place], token, *sentence.tokens[place + 1 :]])
            self.found[way].append(
                {
                    "sentence_good": text,
                    "sentence_bad": bad,
                    "kind": way[0],
                    "direction": f"{way[1]} to {way[2]}",
                    "position": place,
                    "size": sentence.formula.size,
                    "depth": depth,
                    "source": source,
                }
            )
            return way
        return None

    def _is_new(self, formula: str, depth: int) -> bool:
        """Absent from train, yet of its kind: a pair should differ in the rule and in nothing else."""
        return formula not in self.trained and not held_out(formula, depth, self.config)

    def _swaps(
        self, sentence: Sentence, depth: int, wanted: dict[Couple, int]
    ) -> Iterator[tuple[Couple, int, str]]:
        swaps = [
            (-wanted[way], self.random(), way, place, node, new)
            for place, node, old, new in sentence.swaps()
            if (way := ("operator", old.name, new.name)) in wanted
        ]
        for _, _, way, place, node, new in sorted(swaps):
            if is_broken(self.constraint, sentence.swapped(node, new), sentence.world, self.judge):
                formula = " ".join([*sentence.plain[:place], new.sign, *sentence.plain[place + 1 :]])
                if self._is_new(formula, depth):
                    tokens = self.synonyms[new.name]
                    yield way, place, tokens[int(self.random() * len(tokens))]

    def _flips(
        self, sentence: Sentence, depth: int, wanted: dict[Couple, int]
    ) -> Iterator[tuple[Couple, int, str]]:
        flips = [
            (-wanted[way], self.random(), way, place)
            for place, token in enumerate(sentence.tokens)
            if (way := ("truth-value", token, "F" if token == "T" else "T")) in wanted
        ]
        for _, _, way, place in sorted(flips):
            world = sentence.world | {sentence.tokens[place - 1]: int(way[2] == "T")}
            if is_broken(self.constraint, sentence.formula, world, self.judge):
                yield way, place, way[2]


def _both_ways(couple: Couple) -> tuple[Couple, Couple]:
    kind, a, b = couple
    return couple, (kind, b, a)
