"""Describes built corpora and plain files in the terms of the paper's table."""

import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from ..config import LogicConfig
from ..constraints import KNOWN
from ..errors import LogicError
from ..files import read_sentences
from ..language.connectives import Language
from ..language.formula import ARITY
from ..language.notation import parse_grounded
from ..language.semantics import satisfiable
from .card import MEASURES
from .folder import Manifest, find_corpora
from .storage import read_split


@dataclass(frozen=True)
class Statistics:
    """Means per sentence, over a corpus's training split or a whole file.

    As in the paper, `tokens` and `symbols` include a grounded sentence's assignment. `test_overlap` is the
    share of test formulas that are also in training, and `paper` has the published means; a file has neither.

    The last three are for corpora too. `connectives` has the `arity` and the `occurrences` in training of
    each, under the name of its token class, and `unused_connectives` names those with none.
    `worlds_redrawn` is the share of `informativity`'s draws whose worlds no sentence could tell apart.

    - `sentences`: how many were counted.
    - `operators`, `distinct_symbols`: their mean numbers in a sentence.
    - `satisfiable`: the share of sentences that can be true.
    """

    sentences: int
    tokens: float
    symbols: float
    operators: float
    distinct_symbols: float
    satisfiable: float
    test_overlap: float | None = None
    paper: dict[str, float] | None = None
    connectives: dict[str, dict[str, int]] | None = field(default=None, compare=False)
    unused_connectives: tuple[str, ...] = field(default=(), compare=False)
    worlds_redrawn: float | None = field(default=None, compare=False)


def stats(path: str | os.PathLike[str]) -> dict[str, Statistics]:
    """Statistics by name, for a dataset folder, one of its corpora, a text file or a folder of .txt files.

    - `path`: the folder or file.

    Returns the `Statistics` of each corpus or file, by its name.
    """
    path = Path(path).expanduser()
    if path.is_file():
        return {path.name: _of_file(path)}
    built = (path / "corpus.json").exists() or any(path.glob("*/corpus.json"))
    if not built and (files := sorted(path.glob("*.[tT][xX][tT]"))):
        return {file.name: _of_file(file) for file in files}
    root, manifests = find_corpora(path)
    return {name: _of_corpus(root / name, manifest) for name, manifest in manifests.items()}


def count_connectives(formulas: pa.Array, language: Language) -> dict[str, int]:
    joined = pc.binary_join(pa.ListArray.from_arrays([0, len(formulas)], formulas), " ")
    text = b" " + joined[0].as_buffer().to_pybytes()
    # A name may be part of another. A lone &, | or ~ cannot, and is counted several times faster.
    needles = {c.name: f" {c.sign} " if c.sign == c.name else c.sign for c in language.connectives}
    return {name: text.count(needle.encode()) for name, needle in needles.items()}


def describe_connectives(occurrences: Mapping[str, int], language: Language) -> dict[str, dict[str, int]]:
    return {
        c.name.lower(): {"arity": c.arity, "occurrences": occurrences[c.name]} for c in language.connectives
    }


def _of_corpus(corpus: Path, manifest: Manifest) -> Statistics:
    recorded, config = manifest["statistics"], LogicConfig(**manifest["settings"])
    constraint = KNOWN[corpus.name]
    published = dict(zip(MEASURES, constraint.paper, strict=False))
    connectives = recorded.get("connectives") or _recount(corpus, manifest, config.language)
    return Statistics(
        sentences=manifest["rows"]["train"],
        paper=published if published and not config.connectives else None,
        connectives=connectives,
        unused_connectives=tuple(name for name, c in (connectives or {}).items() if not c["occurrences"]),
        worlds_redrawn=recorded.get("worlds_redrawn", 0.0) if constraint.from_worlds else None,
        **{key: recorded[key] for key in MEASURES},
    )


def _recount(corpus: Path, manifest: Manifest, language: Language) -> dict[str, dict[str, int]] | None:
    """For a corpus.json that lacks the counts. The rest of `stats` needs no rows, so they may be missing."""
    occurrences: Counter[str] = Counter()
    try:
        for batch in read_split(corpus, manifest["files"]["train"]):
            occurrences.update(count_connectives(batch["formula"].drop_null(), language))
    except LogicError:
        return None
    return describe_connectives(occurrences, language)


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
