"""A grammar as the source of a corpus, or of a user's generator."""

from collections.abc import Generator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from formsense.trainers.data.cells import Row

from ..grammars.grammar import Grammar
from ..grammars.rules import LONGEST
from .extra_fields import with_fields
from .settings import CorpusSettings, SetSettings
from .users_code import script_folder


def read_grammar(
    path: str | Path,
    *,
    lexicon: str | Path | None = None,
    start: str | None = None,
    switches: Mapping[Any, bool] | None = None,
    min_length: int | None = None,
    max_length: int | None = None,
) -> Grammar:
    """Read a grammar, to draw sentences from it or to ask how likely they are.

    - `path`: a .gr file, or rules with arrows. In a study's generator, it starts from the generator's folder.
    - `lexicon`: a second file of rules.
    - `start`: the category of a whole sentence, if the file does not make that clear.
    - `switches`: which numbered rules have their children reversed, as in {1: True}.
    - `min_length`, `max_length`: only sentences of so many words are drawn.

    Returns a `Grammar`.
    """
    paths = [script_folder() / Path(each).expanduser() for each in (path, lexicon) if each]
    return Grammar(paths, start, switches, min_length, max_length)


def grammar_of(settings: CorpusSettings, split: str = "train") -> Grammar | None:
    """That of a split's rows. A named set has the corpus's, as far as it says nothing else."""
    own = settings.tests.get(split)
    if own and (own.generator or own.path):
        return None
    files = own if own and own.grammar else settings
    if not files.grammar:
        return None
    shortest, longest = _lengths(own, files)
    switches = {name: True for name, is_on in settings.switches.items() if is_on}
    paths = [Path(each) for each in (files.grammar, files.lexicon) if each]
    return Grammar(
        paths,
        files.start,
        settings.switches if files is settings else switches,
        shortest,
        longest,
    )


def _lengths(own: SetSettings | None, base: SetSettings | CorpusSettings) -> tuple[int | None, int | None]:
    """A set keeps the corpus's other bound, unless its own lies beyond that."""
    shortest = own.min_length if own else None
    longest = own.max_length if own else None
    if not shortest and (base.min_length or 0) <= (longest or LONGEST):
        shortest = base.min_length
    if not longest and (base.max_length or LONGEST) >= (shortest or 0):
        longest = base.max_length
    return shortest, longest


def from_grammar(grammar: Grammar, seed: Any) -> Generator[Row, None, None]:
    rng = np.random.default_rng(seed)
    while True:
        row = grammar.sample(rng)
        yield with_fields(Row(row["text"], None, tuple(row["groups"])), tree=row["tree"])


def with_probabilities(rows: list[Row], grammar: Grammar) -> list[Row]:
    scores = grammar.log_probabilities([row.source for row in rows])
    return [with_fields(row, log_probability=score) for row, score in zip(rows, scores, strict=True)]


def described(grammar: Grammar) -> str:
    """What was read, to follow the word "read"."""
    words = {word for rule in grammar.rules for word in rule.words}
    forms = ", and its lexicon as ".join(dict.fromkeys(grammar.forms))
    lost = ""
    if grammar.kept < 1 - 1e-6:
        lost = (
            f". Only its sentences of {grammar.shortest} to {grammar.longest} words are drawn, which are "
            f"{100 * grammar.kept:.4g}% of all"
        )
    return (
        f"{Path(grammar.file).name} as {forms}: {len(grammar.rules):,} "
        f"rules and {len(words):,} words, starting at {grammar.start}{lost}"
    )
