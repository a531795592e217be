"""Rechecks a built corpus: truth by PySAT and smallness by Z3, never by the generator's engines."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import pyarrow as pa

from .config import LogicConfig
from .dataset import progress_bar
from .errors import SOLVER_SECONDS, LogicError
from .folder import Manifest, find_corpora
from .formula import Formula
from .grammar import SEPARATOR, read_sentence, vocabulary
from .holdout import describe, held_out
from .language import Language
from .solvers import Deadline, Sat, synthesise
from .splits import block_source, draw_splits
from .storage import SPLITS, RowHash, read_split

_MOST_PROBLEMS = 100  # for one corpus


@dataclass(frozen=True)
class Problem:
    """`row` counts from 0 within its split, as `datasets` does. It is None if no one row is at fault."""

    corpus: str
    split: str | None
    row: int | None
    reason: str

    def __str__(self) -> str:
        place = [self.corpus, self.split, None if self.row is None else f"row {self.row}"]
        return f"{', '.join(filter(None, place))}: {self.reason}"


@dataclass(frozen=True)
class Verification:
    """`rows` has the number checked in each corpus. A corpus's check stops at its 100th problem."""

    ok: bool
    rows: dict[str, int]
    problems: tuple[Problem, ...]

    def __bool__(self) -> bool:
        return self.ok


def verify(
    path: str | os.PathLike[str], *, timeout: float = SOLVER_SECONDS, progress: bool = False
) -> Verification:
    """Check every row of a dataset folder, or of one corpus in it. `timeout` is solver seconds per row."""
    Deadline(timeout)
    root, manifests = find_corpora(Path(path))
    rows, problems = {}, []
    for name, manifest in manifests.items():
        with progress_bar(name, sum(manifest["rows"].values()), progress) as advance:
            rows[name], found = _check_corpus(root / name, manifest, timeout, advance)
        problems += found
    return Verification(not problems, rows, tuple(problems))


def _check_corpus(
    corpus: Path, manifest: Manifest, timeout: float, advance: Callable[[int], None]
) -> tuple[int, list[Problem]]:
    name, config = corpus.name, LogicConfig(**manifest["settings"])
    judge, hashed = _Judge(name, config, timeout), RowHash()
    checked, problems = 0, []
    if manifest["vocabulary"] != vocabulary(config.symbols, config.language):
        problems.append(Problem(name, None, None, "the vocabulary is not the one its settings give"))
    for split in SPLITS:
        at, size = 0, getattr(config, f"{split}_size")
        batches = read_split(corpus, manifest["files"][split])
        while True:
            try:
                batch = next(batches, None)
            except LogicError as error:  # an unreadable file is a finding, unlike a solver's timeout below
                return checked, [*problems, Problem(name, split, None, str(error))]
            if batch is None:
                break
            hashed.update(split, batch)
            for row in batch.to_pylist():
                try:
                    reason = judge.fault(row, split)
                except LogicError as error:
                    raise LogicError(str(Problem(name, split, at, f"not checked. {error}"))) from None
                if reason:
                    problems.append(Problem(name, split, at, reason))
                at, checked = at + 1, checked + 1
                if len(problems) >= _MOST_PROBLEMS:
                    return checked, problems
            advance(len(batch))
        if not at == size == manifest["rows"][split]:
            recorded = manifest["rows"][split] if at == size else size
            problems.append(Problem(name, split, None, f"has {at:,} rows, and corpus.json says {recorded:,}"))
    if hashed.hexdigest() != manifest["content_hash"] and all(problem.row is None for problem in problems):
        problems.append(_first_changed_row(corpus, manifest, config))
    return checked, problems


def _first_changed_row(corpus: Path, manifest: Manifest, config: LogicConfig) -> Problem:
    """An edit that breaks no rule shows only in the hash. Drawing the rows again tells where it is."""

    def rows(batches: Iterator[pa.RecordBatch]) -> Iterator[tuple[int, dict[str, Any]]]:
        return enumerate(row for batch in batches for row in batch.to_pylist())

    stored = {split: rows(read_split(corpus, manifest["files"][split])) for split in SPLITS}
    with block_source(1) as blocks:
        for split, batch in draw_splits(corpus.name, config, blocks):
            for drawn, (at, row) in zip(batch.to_pylist(), stored[split], strict=False):
                if any(drawn[key] != value for key, value in row.items()):
                    return Problem(corpus.name, split, at, "is not the row that was built")
    return Problem(corpus.name, None, None, "the rows do not have the content_hash in corpus.json")


class _Judge:
    """Takes a corpus's rows in order, and says what is wrong with each."""

    def __init__(self, constraint: str, config: LogicConfig, timeout: float) -> None:
        self.constraint, self.config, self.timeout = constraint, config, timeout
        self.language = config.language
        self.vocabulary = set(vocabulary(config.symbols, self.language))
        self.signs = {token: each.sign for each in self.language.connectives for token in each.tokens}
        self.said: dict[str, set[str]] = {split: set() for split in SPLITS}
        self.trained_symbols: set[str] = set()

    def fault(self, row: dict[str, Any], split: str) -> str | None:
        if None in row.values():
            return "has an empty cell"
        tokens = row["text"].split(" ")
        if split == "train":
            self.trained_symbols.update(tokens)
        if unknown := [token for token in tokens if token not in self.vocabulary]:
            return f"the token {unknown[0][:30]!r} is not in the vocabulary"
        formula, grounded, assignment = read_sentence(row["text"], self.language)
        if formula is None:
            return "text is not a sentence of the grammar"
        if grounded != (self.constraint == "grounding") or (grounded and assignment is None):
            return "text has a misplaced, missing or incomplete assignment"
        sentence = tokens[: tokens.index(SEPARATOR)] if grounded else tokens
        plain = " ".join([self.signs.get(token, token) for token in sentence])
        for column, value in (("formula", plain), ("size", formula.size), ("depth", formula.depth)):
            if row[column] != value:
                return f"the {column} column does not match text"
        if self.config.holds_out and held_out(plain, formula.depth, self.config) != (split == "test"):
            verb = "is not" if split == "test" else "is"
            return f"{verb} one of the held-out sentences, which {describe(self.config)}"

        repeated = plain in self.said[split]
        self.said[split].add(plain)
        if split == "validation" and plain in self.said["train"]:
            return "also occurs in train"
        if split == "validation" and not self.trained_symbols.issuperset(formula.variables):
            return "has a symbol that train lacks"

        with Sat(formula.postfix, Deadline(self.timeout)) as solver:
            possible = solver.satisfiable()
            if not possible and self.constraint != "syntactic":
                return "is not satisfiable"
            if row["satisfiable"] != possible:
                return f"the satisfiable column should be {possible}"
            if self.constraint == "informativity":
                return "repeats an earlier row" if repeated else self._uninformative(row, formula, solver)
            if assignment is not None:
                if not solver.satisfiable(assignment.items()):
                    return "is false under its assignment"
                if row["assignment"] != [{"symbol": s, "value": value} for s, value in assignment.items()]:
                    return "the assignment column does not match text"
        return "is deeper than max_depth" if formula.depth > self.config.max_depth else None

    def _uninformative(self, row: dict[str, Any], formula: Formula, solver: Sat) -> str | None:
        names, targets, alternatives = row["variables"], row["targets"], row["alternatives"]
        worlds = targets + alternatives
        if not len(set(names)) == len(names) <= self.config.max_variables or set(formula.variables) - set(
            names
        ):
            return "the variables column does not fit text"
        if any(world is None or None in world or len(world) != len(names) for world in worlds):
            return "a world does not give each variable a value"
        if (len(targets), len(alternatives)) != (self.config.targets, self.config.alternatives):
            return "has the wrong number of targets or alternatives"
        if len(set(map(tuple, worlds))) != len(worlds):
            return "has the same world twice"
        for at, world in enumerate(worlds):
            if solver.satisfiable(zip(names, world, strict=True)) != (at < len(targets)):
                return "is false in a target world" if at < len(targets) else "is true in an alternative"
        # The order of the worlds and of the variables, and a repeated variable, change no sentence's size.
        columns = frozenset(zip(*sorted(targets), *sorted(alternatives), strict=True))
        smaller = _smaller_sentence(columns, len(targets), formula.size, self.language, self.timeout)
        return f"is not smallest: a sentence of size {len(smaller)} would do" if smaller else None


@lru_cache(maxsize=1 << 16)
def _smaller_sentence(
    columns: frozenset[tuple[bool, ...]], targets: int, size: int, language: Language, timeout: float
) -> tuple[str, ...] | None:
    tables = sorted(sum(value << w for w, value in enumerate(column)) for column in columns)
    return synthesise(tables, (1 << targets) - 1, len(min(columns)), size - 1, Deadline(timeout), language)
