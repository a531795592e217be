"""Rechecks a built corpus: truth by PySAT and smallness by Z3, never by the generator's engines."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from ..config import LogicConfig
from ..constraints import KNOWN
from ..constraints.constraint import Constraint, Stored
from ..constraints.holdout import describe, held_out
from ..errors import SOLVER_SECONDS, LogicError
from ..language.grammar import SEPARATOR, read_sentence, vocabulary
from ..language.solvers import Deadline, Sat
from .building import progress_bar
from .folder import Manifest, find_corpora
from .splits import block_source, draw_splits
from .storage import SPLITS, RowHash, read_split

_MOST_PROBLEMS = 100  # for one corpus


@dataclass(frozen=True)
class Problem:
    """A fault that `verify` found.

    `row` counts from 0 within its split, as `datasets` does. It is None if no one row is at fault.

    - `corpus`, `split`: where it is.
    - `reason`: what is wrong, in words.
    """

    corpus: str
    split: str | None
    row: int | None
    reason: str

    def __str__(self) -> str:
        place = [self.corpus, self.split, None if self.row is None else f"row {self.row}"]
        return f"{', '.join(filter(None, place))}: {self.reason}"


@dataclass(frozen=True)
class Verification:
    """What `verify` found.

    `rows` has the number checked in each corpus. A corpus's check stops at its 100th problem.

    - `ok`: whether there is no fault.
    - `problems`: a `Problem` for each fault.
    """

    ok: bool
    rows: dict[str, int]
    problems: tuple[Problem, ...]

    def __bool__(self) -> bool:
        return self.ok


def verify(
    path: str | os.PathLike[str], *, timeout: float = SOLVER_SECONDS, progress: bool = False
) -> Verification:
    """Check every row of a dataset folder, or of one corpus in it. `timeout` is solver seconds per row.

    - `path`: the folder.
    - `progress`: whether to show a progress bar.

    Returns a `Verification`.
    """
    Deadline(timeout)
    root, manifests = find_corpora(Path(path))
    rows, problems = {}, []
    whole, card = not Path(path, "corpus.json").exists(), root / "README.md"
    listed = card.read_bytes() if card.is_file() else b""
    for name, manifest in manifests.items():
        with progress_bar(name, sum(manifest["rows"].values()), progress) as advance:
            rows[name], found = _check_corpus(root / name, manifest, timeout, advance)
        problems += found
        files = (f"{name}/{file}".encode() for split in SPLITS for file in manifest["files"][split])
        if whole and not all(file in listed for file in files):
            reason = "README.md does not list its files, so load_dataset cannot find them. Build it again"
            problems.append(Problem(name, None, None, reason))
    return Verification(not problems, rows, tuple(problems))


def _check_corpus(
    corpus: Path, manifest: Manifest, timeout: float, advance: Callable[[int], None]
) -> tuple[int, list[Problem]]:
    name, config = corpus.name, LogicConfig(**manifest["settings"])
    judge, hashed = _Judge(KNOWN[name], config, timeout), RowHash()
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
        for split, batch in draw_splits(KNOWN[corpus.name], config, blocks):
            for drawn, (at, row) in zip(batch.to_pylist(), stored[split], strict=False):
                if any(drawn[key] != value for key, value in row.items()):
                    return Problem(corpus.name, split, at, "is not the row that was built")
    return Problem(corpus.name, None, None, "the rows do not have the content_hash in corpus.json")


class _Judge:
    """Takes a corpus's rows in order, and says what is wrong with each."""

    def __init__(self, constraint: Constraint, config: LogicConfig, timeout: float) -> None:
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
        if grounded != self.constraint.grounded or (grounded and assignment is None):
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
            if reason := self.constraint.fault(
                Stored(row, formula, assignment, solver, self.config, self.timeout)
            ):
                return reason
            if row["satisfiable"] != (possible := solver.satisfiable()):
                return f"the satisfiable column should be {possible}"
        if repeated and self.constraint.distinct:
            return "repeats an earlier row"
        too_deep = formula.depth > self.config.max_depth and not self.constraint.from_worlds
        return "is deeper than max_depth" if too_deep else None
