"""Deals a user's rows into train, validation and test, each a fair sample of one language.

A row of validation or test may be in train too. Leaving those out would leave out the frequent and the short
rows, and so test another language. Only `overlap = false` does that.
"""

import os
from collections import Counter
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field
from itertools import chain, groupby
from pathlib import PurePath
from random import Random

from formsense.trainers.data.cells import Row
from formsense.trainers.errors import TrainerError, some

from ..records.row_sets import HELD_OUT
from . import further_sets
from .further_sets import DRAWS_A_ROW, FREE_DRAWS
from .grammar_rows import described, grammar_of, with_probabilities
from .rows import from_corpus, from_path, from_test_files
from .settings import SPLITS, CorpusSettings
from .transforms import Dealt, shuffled_control, transformed
from .true_probabilities import why_not

_SHARE, _MOST = 0.1, 1000  # of a stored corpus, for a split that it lacks


@dataclass
class Dealing:
    """What there is to say of a corpus once its rows are dealt."""

    read: list[str] = field(default_factory=list)  # the files and columns
    notes: list[str] = field(default_factory=list)
    dropped: dict[str, float] = field(default_factory=dict)  # by split, the share left out for being in train
    has_probabilities: bool = False  # whether the source knows how likely its rows are


def dealt(settings: CorpusSettings, dealing: Dealing) -> Dealt:
    """Each row with its split, train first. Nothing but hashes is kept of an endless generator's rows."""
    rows = _stored(settings, dealing) if settings.path else _drawn(settings, dealing)
    rows = _with_grammars(rows, settings, dealing)
    if settings.transform:
        rows = transformed(rows, settings, dealing.notes)
    return shuffled_control(rows, settings) if settings.control else rows


def _with_grammars(rows: Dealt, settings: CorpusSettings, dealing: Dealing) -> Dealt:
    """Notes what was read of each, and gives the rows that are tested their true probabilities."""
    of_corpus = grammar_of(settings)
    for split, own in groupby(rows, lambda each: each[0]):
        grammar = grammar_of(settings, split) if split in settings.tests else of_corpus
        if grammar and split not in settings.splits[1:]:
            dealing.read.append(f"{'' if split == 'train' else f'for {split}, '}{described(grammar)}")
            notes = [note.replace(f"{PurePath(grammar.file).parent}{os.sep}", "") for note in grammar.notes]
            dealing.notes += [note for note in notes if note not in dealing.notes]
        scored: Iterable[Row] = (row for _, row in own)
        if grammar and split != "train" and not why_not(settings):
            scored = with_probabilities(list(scored), grammar)
        for row in scored:
            dealing.has_probabilities |= bool(grammar) or '"log_probability"' in row.extras
            yield split, row


def _drawn(settings: CorpusSettings, dealing: Dealing) -> Dealt:
    held = settings.hold_out
    apart = settings.held - {held}
    targets: set[str] = set()
    trained: set[int] = set()  # stays empty unless they are to be left out of the other splits
    early: list[Row] = []  # held-out rows that came before their turn
    groups: set[str] = set()
    with closing(from_corpus(settings)) as source:
        for split in settings.splits:
            size = settings.size(split) or 0
            kept = 0
            skipped = Counter[str]()
            for row in chain(early if split == HELD_OUT else (), source):
                groups.update(row.groups if held and len(groups) < 1000 else ())
                if apart.intersection(row.groups) and split != HELD_OUT and held not in row.groups:
                    skipped["group"] += 1
                elif held and (held in row.groups) != (split == HELD_OUT):
                    skipped["group"] += 1
                    if split != HELD_OUT and len(early) < (settings.size(HELD_OUT) or 0):
                        early.append(row)
                elif split != "train" and hash(row.source) in trained:
                    skipped["trained"] += 1
                else:
                    if split == "train" and not settings.overlap:
                        trained.add(hash(row.source))
                    if settings.tokens and split == "train":
                        targets.update((row.target or "").split())
                    yield split, row
                    kept += 1
                if kept == size:
                    break
                if skipped and skipped.total() > FREE_DRAWS + DRAWS_A_ROW * kept:
                    raise TrainerError(
                        f"{settings.origin}: {_shortage(settings, split, kept, skipped, groups)}"
                    )
            if split == HELD_OUT and not kept:
                raise TrainerError(f"{settings.origin}: {_shortage(settings, split, 0, skipped, groups)}")
            if split != HELD_OUT and kept < size:
                lost = f" {_shortage(settings, split, kept, skipped, groups)}" if skipped else ""
                raise TrainerError(
                    f"{settings.origin} ended with {kept:,} of the {size:,} rows for {split}. Let it go "
                    f"on for ever, with `while True:`, or lower the sizes.{lost}"
                )
            dealing.dropped[split] = skipped["trained"] / (skipped["trained"] + kept)
    files = from_test_files(settings, targets)
    dealing.read += files.told
    dealing.notes += [f"{note}." for note in files.notes]
    yield from _further(list(settings.tests), settings, files.splits, trained, dealing)


def _further(
    names: list[str],
    settings: CorpusSettings,
    stored: dict[str, list[Row]],
    trained: set[int],
    dealing: Dealing,
) -> Dealt:
    for name in names:
        rows, dealing.dropped[name] = further_sets.rows_of(name, settings, stored, trained)
        yield from ((name, row) for row in rows)


def _shortage(
    settings: CorpusSettings, split: str, kept: int, skipped: Counter[str], groups: set[str]
) -> str:
    held = settings.hold_out
    apart = some(map(repr, sorted(settings.held)))
    among = f"Of {kept + skipped.total():,} rows drawn for {split}"
    if skipped["trained"] > skipped["group"] or (split == HELD_OUT and skipped["trained"] > kept):
        return (
            f"The language is too small to test on unseen rows alone. {among}, {skipped['trained']:,} were "
            "in train already. Lower train_size, make the language larger, or remove overlap = false."
        )
    if split != HELD_OUT:
        return f"{among}, {skipped['group']:,} were in the group {apart}, which hold_out keeps apart."
    return (
        f"{among}, {kept:,} were in the group {held!r} of hold_out. The groups are: "
        f"{some(sorted(groups)) or 'none'}."
    )


def _stored(settings: CorpusSettings, dealing: Dealing) -> Dealt:
    """A file's own division is kept: rows only ever leave train, and none enters it."""
    found = from_path(settings)
    where = PurePath(settings.source).name
    rng = Random(settings.seed)
    dealing.read += found.told
    dealing.notes += [f"{where}: {note}." for note in found.notes]
    splits = {split: rows for split, rows in found.splits.items() if split in SPLITS}
    further = [name for name in found.splits if name not in (*SPLITS, HELD_OUT)]
    if HELD_OUT in found.splits:
        dealing.notes.append(f"{where}: these splits were not read: {HELD_OUT}.")
    splits = _with_held_out(splits, settings, where) if settings.held else splits
    share = max(1, min(_MOST, round(_SHARE * len(splits["train"]))))
    for split in (split for split in SPLITS[1:] if not splits.get(split)):
        size = settings.size(split) or share
        splits["train"], splits[split] = _set_aside(splits["train"], size, rng, settings.overlap)
        dealing.read.append(
            f"each seed sets aside {size:,} rows of train for {split}, which has none of its own"
        )
        if not splits["train"]:
            raise TrainerError(
                f"{where} has too few {'' if settings.overlap else 'different '}rows to set aside {size:,} "
                f"for {split} and train on others. Give more, or lower the sizes."
            )
    trained = set[str]()
    for split in settings.splits:
        rows = [row for row in splits[split] if row.source not in trained]
        if not rows:
            raise TrainerError(f"{where}: every row of {split} is in train too. Remove overlap = false.")
        dealing.dropped[split] = 1 - len(rows) / len(splits[split])
        most = settings.size(split)
        if most and most > len(rows) and split != HELD_OUT:
            raise TrainerError(
                f"{split}_size is {most:,}, and {where} has only {len(rows):,} rows for {split}."
            )
        if most and most < len(rows):
            rows = [rows[index] for index in sorted(rng.sample(range(len(rows)), most))]
        if split == "train" and not settings.overlap:
            trained = {row.source for row in rows}
        yield from ((split, row) for row in rows)
    names = list(dict.fromkeys([*settings.tests, *further]))
    yield from _further(names, settings, found.splits, set(map(hash, trained)), dealing)


def _with_held_out(
    splits: dict[str, list[Row]], settings: CorpusSettings, where: str
) -> dict[str, list[Row]]:
    every = list(chain.from_iterable(splits.values()))
    apart = [row for row in every if settings.hold_out in row.groups]
    if settings.hold_out and not apart:
        groups = some(sorted({label for row in every for label in row.groups})) or "none"
        raise TrainerError(
            f"No row of {where} is in the group {settings.hold_out!r} of hold_out. The groups are: {groups}."
        )
    held = settings.held
    others = {split: [row for row in rows if held.isdisjoint(row.groups)] for split, rows in splits.items()}
    if not others["train"]:
        named = some(map(repr, sorted(held)))
        raise TrainerError(f"Every training row of {where} is in the group {named} of hold_out.")
    return others | {HELD_OUT: apart}


def _set_aside(rows: list[Row], size: int, rng: Random, overlap: bool) -> tuple[list[Row], list[Row]]:
    """Without `overlap` a source goes with all its copies, and a frequent one is no likelier to go."""
    keys = list(range(len(rows))) if overlap else [row.source for row in rows]
    copies = Counter(keys)
    chosen = set()
    count = 0
    for key in rng.sample(list(copies), min(size, len(copies))):
        if count < size:
            chosen.add(key)
            count += copies[key]
    stay = list[Row]()
    go = list[Row]()
    for key, row in zip(keys, rows, strict=True):
        (go if key in chosen else stay).append(row)
    return stay, go
