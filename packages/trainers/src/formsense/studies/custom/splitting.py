"""Deals a user's rows into train, validation and test, so that what is tested was not trained on."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain
from random import Random

from formsense.trainers.errors import TrainerError

from ..contrasts.selection import some
from .design import SPLITS, CorpusSettings
from .rows import Row, from_generator, from_path

_FREE_DRAWS, _DRAWS_A_ROW = 20_000, 200  # how long a generator may take to give rows that can be used
_SHARE, _MOST = 0.1, 1000  # of a stored corpus, for a split that it lacks
_RESHUFFLES = 20
Dealt = Iterator[tuple[str, Row]]


def dealt(settings: CorpusSettings, notes: list[str]) -> Dealt:
    """Each row with its split, train first. Nothing but hashes is kept of a generator's rows."""
    rows = _drawn(settings) if settings.generator else _stored(settings, notes)
    return _shuffled(rows, settings) if settings.control else rows


def _drawn(settings: CorpusSettings) -> Dealt:
    held, trained, waiting, groups = settings.hold_out, set[int](), list[Row](), set[str]()
    sizes, total = {split: settings.size(split) or 0 for split in SPLITS}, 0
    with closing(from_generator(settings)) as source:
        for split, size in sizes.items():
            kept, skipped = 0, Counter[str]()
            for row in chain(waiting if split == "test" else (), source):
                total += 1
                groups.update(row.groups if held and len(groups) < 1000 else ())
                if held and (held in row.groups) != (split == "test"):
                    skipped["group"] += 1
                    if split != "test" and len(waiting) < sizes["test"]:
                        waiting.append(row)
                        total -= 1  # it is counted when it comes round again
                elif split != "train" and not settings.overlap and hash(row.source) in trained:
                    skipped["trained"] += 1
                else:
                    if split == "train":
                        trained.add(hash(row.source))
                    yield split, row
                    if (kept := kept + 1) == size:
                        break
                if skipped and skipped.total() > _FREE_DRAWS + _DRAWS_A_ROW * kept:
                    raise TrainerError(
                        f"{settings.generator}: {_shortage(settings, split, kept, skipped, groups)}"
                    )
            else:
                total += len(waiting) * (split != "test")
                lost = f" {_shortage(settings, split, kept, skipped, groups)}" if skipped else ""
                raise TrainerError(
                    f"{settings.generator} ended after {total:,} rows, with {kept:,} of the {size:,} for "
                    f"{split}. Let it go on for ever, with `while True:`, or lower {split}_size.{lost}"
                )


def _shortage(
    settings: CorpusSettings, split: str, kept: int, skipped: Counter[str], groups: set[str]
) -> str:
    held, among = settings.hold_out, f"Of {kept + skipped.total():,} rows drawn for {split}"
    if skipped["trained"] >= skipped["group"] or (split == "test" and skipped["trained"] > kept):
        return (
            f"The language is too small to test on unseen rows. {among}, {skipped['trained']:,} were in "
            "train already. Lower train_size, make the language larger, or set overlap = true to test on "
            "rows that may have been trained on."
        )
    if split != "test":
        return f"{among}, {skipped['group']:,} were in the group {held!r}, which hold_out keeps for test."
    return (
        f"{among}, {kept:,} were in the group {held!r} of hold_out. The groups are: "
        f"{some(sorted(groups)) or 'none'}."
    )


def _stored(settings: CorpusSettings, notes: list[str]) -> Dealt:
    splits, rng, where = from_path(settings, notes), Random(settings.seed), settings.path
    if held := settings.hold_out:
        every = list(chain.from_iterable(splits.values()))
        if not (test := [row for row in every if held in row.groups]):
            groups = some(sorted({label for row in every for label in row.groups})) or "none"
            raise TrainerError(
                f"No row of {where} is in the group {held!r} of hold_out. The groups are: {groups}."
            )
        if others := sum(held not in row.groups for row in splits.get("test", ())):
            notes.append(
                f"{where}: test holds only the group {held!r}, so {others:,} of its rows are left out."
            )
        splits = {name: [row for row in rows if held not in row.groups] for name, rows in splits.items()}
        splits["test"] = test
    share = max(1, min(_MOST, round(_SHARE * len(splits["train"]))))
    for split in (split for split in SPLITS[1:] if not splits.get(split)):
        size = settings.size(split) or share
        splits["train"], splits[split] = _set_aside(splits["train"], size, rng, settings.overlap)
        notes.append(f"{where} has no {split} split, so each seed sets aside {size:,} rows of train for it.")
        if not splits["train"]:
            raise TrainerError(
                f"{where} has too few different rows to set aside {size:,} for {split} and train on others. "
                "Give more, lower the sizes, or set overlap = true to test on rows that may have been "
                "trained on."
            )
    trained = set[str]()
    for split in SPLITS:
        rows, most = [row for row in splits[split] if row.source not in trained], settings.size(split)
        if len(rows) < len(splits[split]):
            repeated = f"{where}: {len(splits[split]) - len(rows):,} rows of {split} are in train too"
            if not rows:
                raise TrainerError(f"{repeated}, which is all of them. To allow that, set overlap = true.")
            notes.append(f"{repeated}, and are left out. To keep them, set overlap = true.")
        if most and most > len(rows):
            raise TrainerError(
                f"{split}_size is {most:,}, and {where} has only {len(rows):,} rows for {split}."
            )
        if most and most < len(rows):
            rows = [rows[index] for index in sorted(rng.sample(range(len(rows)), most))]
        if split == "train" and not settings.overlap:
            trained = {row.source for row in rows}
        yield from ((split, row) for row in rows)


def _set_aside(rows: list[Row], size: int, rng: Random, overlap: bool) -> tuple[list[Row], list[Row]]:
    """Without `overlap` a source goes with all its copies, and a frequent one is no likelier to go."""
    keys = list(range(len(rows))) if overlap else [row.source for row in rows]
    copies, chosen, count = Counter(keys), set(), 0
    for key in rng.sample(list(copies), min(size, len(copies))):
        if count < size:
            chosen.add(key)
            count += copies[key]
    stay, go = list[Row](), list[Row]()
    for key, row in zip(keys, rows, strict=True):
        (go if key in chosen else stay).append(row)
    return stay, go


def _shuffled(rows: Iterable[tuple[str, Row]], settings: CorpusSettings) -> Dealt:
    """The same rows, with each text's or source's tokens in a random order. A target stays as it is."""
    rng, trained = Random(f"shuffled {settings.seed}"), set[int]()
    for split, row in rows:
        words = row.source.split(" ")
        for _ in range(_RESHUFFLES):  # a short sentence may come out as one that is in train
            rng.shuffle(words)
            source = " ".join(words)
            if split == "train" or settings.overlap or hash(source) not in trained:
                break
        if split == "train":
            trained.add(hash(source))
        yield split, Row(source, row.target, row.groups)
