"""Describes built corpora and plain files in the terms of the paper's table."""

import os
from dataclasses import dataclass
from pathlib import Path

from .card import MEASURES
from .errors import LogicError
from .files import read_sentences
from .folder import find_corpora
from .formula import ARITY
from .notation import parse_grounded
from .semantics import satisfiable

# Table 5 of Traylor, Feiman and Pavlick 2021: tokens, symbols, operators and distinct symbols.
_PAPER = {
    "syntactic": (28.51, 6.19, 7.44, 2.27),
    "truthfulness": (28.25, 6.14, 7.37, 2.33),
    "informativity": (10.92, 2.83, 2.70, 2.20),
    "grounding": (34.06, 8.51, 7.40, 2.33),
}


@dataclass(frozen=True)
class Statistics:
    """Means per sentence, over a corpus's training split or a whole file.

    As in the paper, `tokens` and `symbols` include a grounded sentence's assignment. `test_overlap` is the
    share of test formulas that are also in training, and `paper` has the published means; a file has neither.
    """

    sentences: int
    tokens: float
    symbols: float
    operators: float
    distinct_symbols: float
    satisfiable: float
    test_overlap: float | None = None
    paper: dict[str, float] | None = None


def stats(path: str | os.PathLike[str]) -> dict[str, Statistics]:
    """Statistics by name, for a dataset folder, one of its corpora, a text file or a folder of .txt files."""
    path = Path(path)
    if path.is_file():
        return {path.name: _of_file(path)}
    built = (path / "corpus.json").exists() or any(path.glob("*/corpus.json"))
    if not built and (files := sorted(path.glob("*.txt"))):
        return {file.name: _of_file(file) for file in files}
    return {
        name: Statistics(
            sentences=manifest["rows"]["train"],
            paper=dict(zip(MEASURES, _PAPER[name], strict=False)),
            **{key: manifest["statistics"][key] for key in MEASURES},
        )
        for name, manifest in find_corpora(path)[1].items()
    }


def _of_file(path: Path) -> Statistics:
    sentences = read_sentences(path)
    tokens = symbols = operators = distinct = possible = 0
    for number, text in sentences.items():
        try:
            formula, assignment = parse_grounded(text)
            possible += satisfiable(formula)
        except LogicError as error:
            raise LogicError(f"{path}, line {number}: {error}") from None
        own = sum(1 for item in formula.postfix if ARITY.get(item))
        # Counted from the formula, so that the spacing on the line makes no difference.
        tokens += formula.size + 2 * sum(map(text.count, "([{")) + bool(assignment) + 2 * len(assignment)
        symbols += formula.size - own + len(assignment)
        operators += own
        distinct += len(formula.variables)
    count = len(sentences)
    return Statistics(
        count, tokens / count, symbols / count, operators / count, distinct / count, possible / count
    )
