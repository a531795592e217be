"""Judges a model's samples against the strict grammar."""

import math
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from ..config import LogicConfig, read_config
from ..corpus.folder import find_corpora
from ..errors import LogicError
from ..files import read_sentences
from ..language.connectives import STANDARD, Language
from ..language.grammar import read_sentence
from ..language.semantics import satisfiable

LanguageSource = LogicConfig | str | os.PathLike[str] | None


@dataclass(frozen=True)
class Score:
    """Counts of samples, and each as a share of `total` (NaN where there are no samples).

    `well_formed` is the paper's %Syn and `satisfiable` its %Sem. `assigned` counts well-formed samples that
    give each of their symbols exactly one value, and `true` those that the values make true; both are None
    unless the samples are grounded. `malformed` has the indices of the samples that break the grammar, or
    for a file their line numbers.

    - `well_formed_share`, `satisfiable_share`, `assigned_share`, `true_share`: those four counts, divided by
      the total.
    """

    total: int
    well_formed: int
    satisfiable: int
    assigned: int | None
    true: int | None
    well_formed_share: float
    satisfiable_share: float
    assigned_share: float | None
    true_share: float | None
    malformed: tuple[int, ...] = field(repr=False)


def _language(source: LanguageSource) -> Language:
    if source is None:
        return STANDARD
    if isinstance(source, LogicConfig):
        return source.language
    if not isinstance(source, str | os.PathLike):
        raise LogicError(f"language must be a LogicConfig or a path, not {type(source).__name__}.")
    if not Path(source).is_dir():
        return read_config(Path(source)).language
    first, *others = (LogicConfig(**m["settings"]).language for m in find_corpora(Path(source))[1].values())
    if any(other.items != first.items for other in others):
        raise LogicError(f"The corpora in {source} differ in their connectives. Give the subfolder of one.")
    return first


def is_well_formed(text: str, *, language: LanguageSource = None) -> bool:
    """Whether the text is a sentence of the corpora's grammar, alone or with a complete assignment.

    - `text`: one sentence.
    - `language`: other connectives, as for `score`.

    Returns True or False.
    """
    formula, grounded, assignment = read_sentence(text, _language(language))
    return formula is not None and (not grounded or assignment is not None)


def score(
    sentences: Iterable[str] | os.PathLike[str],
    *,
    grounded: bool | None = None,
    language: LanguageSource = None,
) -> Score:
    """Score sentences, given as strings or as the `Path` of a file with one on each line.

    If `grounded`, grammar and satisfiability are judged on the part before the separator; if not, a
    separator is a grammatical error. By default the samples are grounded if any has a separator.

    `language` gives connectives other than AND, OR and NOT: a `LogicConfig`, or the path of a settings file
    or of a built corpus.

    - `sentences`: the samples to judge.

    Returns a `Score`.
    """
    connectives = _language(language)
    if isinstance(sentences, str):
        raise LogicError("score takes a list of sentences or a pathlib.Path, not one string.")
    if isinstance(sentences, os.PathLike):
        numbered, place = read_sentences(Path(sentences)), f"{sentences}, line"
    else:
        numbered, place = dict(enumerate(sentences)), "Sentence"
    if grounded is None:
        grounded = any(mark in str(text) for text in numbered.values() for mark in ("<sep>", "<grounding>"))

    malformed, possible, assigned, true = [], 0, 0, 0
    for number, text in numbered.items():
        try:
            formula, separated, assignment = read_sentence(text, connectives)
            if formula is None or (separated and not grounded):
                malformed.append(number)
                continue
            possible += satisfiable(formula)
        except LogicError as error:
            raise LogicError(f"{place} {number}: {error}") from None
        if assignment is not None:
            assigned += 1
            true += formula.evaluate(assignment)

    total = len(numbered)

    def share(count: int) -> float:
        return count / total if total else math.nan

    return Score(
        total=total,
        well_formed=total - len(malformed),
        satisfiable=possible,
        assigned=assigned if grounded else None,
        true=true if grounded else None,
        well_formed_share=share(total - len(malformed)),
        satisfiable_share=share(possible),
        assigned_share=share(assigned) if grounded else None,
        true_share=share(true) if grounded else None,
        malformed=tuple(malformed),
    )
