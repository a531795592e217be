"""One row of a user's corpus, from a generator or from where it is stored."""

import unicodedata
from collections.abc import Generator, Mapping
from typing import Any

import numpy as np

from formsense.trainers.data.cells import Row, as_tokens, fault_in
from formsense.trainers.data.corpus import stored_rows
from formsense.trainers.data.groups import labels_of
from formsense.trainers.data.sources import Read, Reading
from formsense.trainers.errors import TrainerError

from .generators import Malformed, generated
from .settings import CorpusSettings

_FORMS = 'A row is {"text": "…"} or {"source": "…", "target": "…"}, and may have "groups": ["…"] too.'
_SHAPES = [{*keys, *more} for keys in (["text"], ["source", "target"]) for more in ([], ["groups"])]
_FLAGS = {"Set --subset": "Set subset", "drop --subset": "drop subset", "--revision": "revision"}


def from_generator(settings: CorpusSettings) -> Generator[Row, None, None]:
    kinds = set()

    def read(row: Any) -> Row:
        if not isinstance(row, Mapping) or row.keys() not in _SHAPES:
            raise Malformed(_FORMS)
        kinds.add(labelled := "target" in row)
        if len(kinds) > 1:
            raise Malformed(
                "Earlier rows were of the other kind. Give all a text, or all a source and a target."
            )
        source = _string(row, "source" if labelled else "text", labelled)
        target = _string(row, "target", labelled) if labelled else None
        if fault := fault_in(source, target):
            raise Malformed(fault)
        groups = row.get("groups", ())
        if not isinstance(groups, list | tuple | set | frozenset | str | Mapping | np.ndarray | None):
            raise Malformed('Its groups must be a list of labels, such as ["depth=2"].')
        return Row(source, target, labels_of([groups] if isinstance(groups, str) else groups))

    needed = sum(settings.size(split) or 0 for split in settings.splits)
    return generated(settings.source, settings.seed, settings.arguments, read, needed)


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
    )
    try:
        found = stored_rows(settings.source, reading, settings.revision)
    except TrainerError as error:
        raise TrainerError(in_our_words(error, _FLAGS)) from None
    found.need_train(settings.source)
    return found


def in_our_words(error: Exception, flags: Mapping[str, str]) -> str:
    """A reader's message, with a study file's settings in place of the command's flags."""
    message = str(error)
    for flag, setting in flags.items():
        message = message.replace(flag, setting)
    return message
