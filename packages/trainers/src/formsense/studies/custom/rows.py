"""One row of a user's corpus, from a generator or from where it is stored."""

from collections.abc import Generator, Mapping
from typing import Any, NamedTuple

import numpy as np

from formsense.trainers.data.corpus import load_corpus
from formsense.trainers.data.groups import Labels, labels_of
from formsense.trainers.data.rows import MAX_TOKENS
from formsense.trainers.data.sources import as_tokens
from formsense.trainers.data.vocabulary import SEPARATOR, SPECIAL_TOKENS
from formsense.trainers.errors import TrainerError

from .design import CorpusSettings
from .generators import Malformed, generated

_FORMS = 'A row is {"text": "…"} or {"source": "…", "target": "…"}, and may have "groups": ["…"] too.'
_SHAPES = [{*keys, *more} for keys in (["text"], ["source", "target"]) for more in ([], ["groups"])]
_RESERVED = {False: frozenset(SPECIAL_TOKENS), True: frozenset((*SPECIAL_TOKENS, SEPARATOR))}
_FLAGS = {"--subset": "subset", "--text-column": "text_column", "--revision": "revision"}


class Row(NamedTuple):
    source: str  # the whole text, if there is no target
    target: str | None
    groups: Labels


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
        source = _words(row, "source" if labelled else "text", labelled)
        target = _words(row, "target", labelled) if labelled else []
        if len(source) + labelled + len(target) > MAX_TOKENS:
            raise Malformed(f"It has over {MAX_TOKENS:,} tokens, which is the limit.")
        groups = row.get("groups", ())
        if not isinstance(groups, list | tuple | set | frozenset | str | Mapping | np.ndarray | None):
            raise Malformed('Its groups must be a list of labels, such as ["depth=2"].')
        labels = labels_of([groups] if isinstance(groups, str) else groups)
        return Row(" ".join(source), " ".join(target) or None, labels)

    return generated(str(settings.generator), settings.seed, settings.arguments, read)


def _words(row: Mapping[str, Any], key: str, labelled: bool) -> list[str]:
    text = as_tokens(row[key]) if labelled else row[key]
    if not isinstance(text, str):
        raise Malformed(f'Its {key} must be one string, with spaces between the tokens: " ".join(tokens).')
    if not (words := text.split()):
        raise Malformed(f"Its {key} is empty.")
    if not _RESERVED[labelled].isdisjoint(words):
        raise Malformed(f"{min(_RESERVED[labelled].intersection(words))} is reserved: training adds it.")
    return words


def from_path(settings: CorpusSettings, notes: list[str]) -> dict[str, list[Row]]:
    """The splits that are stored there. Only train is sure to be among them."""
    options: dict[str, Any] = {"text_column": settings.text_column, "revision": settings.revision}
    try:
        corpus = load_corpus(str(settings.path), settings.subset, hold_out=False, every_word=True, **options)
    except TrainerError as error:
        raise TrainerError(in_our_words(error, _FLAGS)) from None
    if corpus.task == "slots":
        raise TrainerError(f'{settings.path} is an attitude dataset, which is for study = "attitude".')
    notes += [
        f"read {corpus.description}.",
        *(f"{settings.path}: {note}." for note in corpus.origin["notes"]),
    ]
    splits = {}
    for split, sentences in corpus.splits.items():
        groups, texts = sentences.groups, sentences.texts(corpus.tokens)
        labels = [groups.sets[kind] for kind in groups.of_row.tolist()] if groups else [()] * len(texts)
        parts = (text.split(f" {SEPARATOR} ") if corpus.labelled else (text, None) for text in texts)
        splits[split] = [
            Row(source, target, own) for (source, target), own in zip(parts, labels, strict=True)
        ]
    return splits


def in_our_words(error: Exception, flags: Mapping[str, str]) -> str:
    """A reader's message, with a study file's settings in place of the command's flags."""
    message = str(error)
    for flag, setting in flags.items():
        message = message.replace(flag, setting)
    return message
