"""One row of a user's corpus, from a generator, from a grammar or from where it is stored."""

import math
import numbers
import unicodedata
from collections.abc import Collection, Generator, Mapping
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from formsense.trainers.data.cells import Row, fault_in
from formsense.trainers.data.corpus import stored_rows
from formsense.trainers.data.extras import EXTRAS, as_tokens, packed
from formsense.trainers.data.groups import labels_of
from formsense.trainers.data.sources import Read, Reading, read_rows
from formsense.trainers.errors import TrainerError

from .generators import Malformed, generated
from .grammar_rows import from_grammar, grammar_of
from .settings import CorpusSettings

_FORMS = 'A row is {"text": "…"} or {"source": "…", "target": "…"}, and may have "groups": ["…"] too.'
_SHAPES = [{"text"}, {"source", "target"}]
_OURS = ("text", "source", "target", "groups")
_KNOWN = (*EXTRAS, "log_probability")
_MISTAKEN = ("label", "labels", "answer", "input", "output")  # a model would never see them
_FLAGS = {"Set --subset": "Set subset", "drop --subset": "drop subset", "--revision": "revision"}


def from_corpus(settings: CorpusSettings) -> Generator[Row, None, None]:
    if grammar := grammar_of(settings):
        return from_grammar(grammar, settings.seed)
    needed = sum(settings.size(split) or 0 for split in settings.splits)
    return from_generator(settings.source, settings.seed, settings.arguments, needed)


def from_generator(
    spec: str, seed: Any, arguments: Mapping[str, Any], needed: int, table: str = "corpus"
) -> Generator[Row, None, None]:
    kinds = set()

    def read(given: Any) -> Row:
        row = as_row(given)
        kinds.add(row.target is None)
        if len(kinds) > 1:
            raise Malformed(
                "Earlier rows were of the other kind. Give all a text, or all a source and a target."
            )
        return row

    return generated(spec, seed, arguments, read, needed, table=table)


def as_row(row: Any) -> Row:
    """From what a user's function gave."""
    if not isinstance(row, Mapping) or row.keys() & {"text", "source", "target"} not in _SHAPES:
        raise Malformed(_FORMS)
    others = {key: value for key, value in row.items() if key not in _OURS}
    if mistyped := next(filter(_looks_mistyped, others), None):
        raise Malformed(
            f"Its field {mistyped!r} looks like a slip. {_FORMS} Others need a name unlike those."
        )
    labelled = "target" in row
    source = _string(row, "source" if labelled else "text", labelled)
    target = _string(row, "target", labelled) if labelled else None
    if fault := fault_in(source, target):
        raise Malformed(fault)
    groups = row.get("groups", ())
    if not isinstance(groups, list | tuple | set | frozenset | str | Mapping | np.ndarray | None):
        raise Malformed('Its groups must be a list of labels, such as ["depth=2"].')
    score = row.get("log_probability")
    if score is not None and not (isinstance(score, numbers.Real) and -math.inf < float(score) <= 1e-9):
        raise Malformed("Its log_probability must be the natural logarithm of a probability above 0.")
    try:
        extras = packed(others, source, target) if others else ""
    except ValueError as error:
        raise Malformed(error) from None
    return Row(source, target, labels_of([groups] if isinstance(groups, str) else groups), extras)


@cache
def _looks_mistyped(key: object) -> bool:
    if key in _KNOWN:
        return False
    name = str(key).lower()
    return (
        not isinstance(key, str)
        or name in _MISTAKEN
        or bool(get_close_matches(name, (*_OURS, *_KNOWN), cutoff=0.85))
    )


def _string(row: Mapping[str, Any], key: str, labelled: bool) -> str:
    text = as_tokens(row[key]) if labelled else row[key]
    if not isinstance(text, str):
        raise Malformed(f'Its {key} must be one string, with spaces between the tokens: " ".join(tokens).')
    return " ".join(unicodedata.normalize("NFC", text).split())


def from_path(settings: CorpusSettings) -> Read:
    """The splits that are stored there, of which train is one."""
    files = settings.path if isinstance(settings.path, dict) else {}
    reading = Reading(
        subset=settings.subset,
        validation=files.get("validation"),
        test=files.get("test"),
        columns=settings.columns,
        text_column=settings.text_column,
        tokens=settings.tokens,
        further={name: own.path for name, own in settings.tests.items() if own.path},
    )
    try:
        found = stored_rows(settings.source, reading, settings.revision)
    except TrainerError as error:
        raise TrainerError(in_our_words(error, _FLAGS)) from None
    found.need_train(settings.source)
    return found


def from_test_files(settings: CorpusSettings, targets: Collection[str]) -> Read:
    """Those of [tests], beside a generated corpus whose training targets have these tokens."""
    found = Read()
    reading = Reading(
        columns=settings.columns, text_column=settings.text_column, tokens=settings.tokens, further={}
    )
    for name, own in settings.tests.items():
        if own.path:
            if not Path(own.path).is_file():
                raise TrainerError(f"tests.{name}: there is no file {own.path}.")
            read = read_rows(Path(own.path), reading, targets, to_train=False)
            found.splits[name] = read.splits["train"]
            found.told += [each.replace(" train rows ", f" {name} rows ") for each in read.told]
            found.notes += [each.replace("train:", f"{name}:") for each in read.notes]
    return found


def in_our_words(error: Exception, flags: Mapping[str, str]) -> str:
    """A reader's message, with a study file's settings in place of the command's flags."""
    message = str(error)
    for flag, setting in flags.items():
        message = message.replace(flag, setting)
    return message
