"""Turns one draw of rows into a matched condition: by `transform`, and then by the shuffled `control`."""

import zlib
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from functools import cache, partial
from random import Random

import numpy as np

from formsense.trainers.data.cells import Row
from formsense.trainers.errors import TrainerError

from .extra_fields import as_dict, fields_of, with_fields
from .generators import Malformed
from .rows import as_row
from .settings import FIRST_STAGE, WINDOW, CorpusSettings
from .users_code import SPEC, Loaded, loaded, shown, users_errors

Dealt = Generator[tuple[str, Row], None, None]
Transform = Callable[[Row, np.random.Generator], Row | None]
_RESHUFFLES = 20  # a short sentence may come out as one that is in train


@contextmanager
def transform_of(settings: CorpusSettings) -> Iterator[Transform]:
    name = settings.transform or ""
    if SPEC.fullmatch(name):
        with loaded(name, "transform", "transform") as own:
            yield partial(_by_function, own)
    else:
        yield partial(_reordered, name, settings.seed)


def transformed(rows: Dealt, settings: CorpusSettings, notes: list[str]) -> Dealt:
    """Each split has a random stream of its own, so that adding a set changes no other."""
    name = shown(settings.transform or "")
    tries = _RESHUFFLES if name == "shuffled" or WINDOW.fullmatch(name) else 1
    stream = cache(lambda split: np.random.default_rng([settings.seed, 3, zlib.crc32(split.encode())]))
    trained = set[int]()
    drawn = Counter[str]()
    kept = Counter[str]()
    with transform_of(settings) as transform, closing(rows):
        for split, row in rows:
            drawn[split] += 1
            for _ in range(tries):
                new = transform(row, stream(split))
                if new and (split == "train" or hash(new.source) not in trained):
                    if split == "train" and not settings.overlap:
                        trained.add(hash(new.source))
                    kept[split] += 1
                    yield split, new
                    break
    if emptied := [split for split in drawn if not kept[split]]:
        raise TrainerError(
            f"The transform {name} left none of the {drawn[emptied[0]]:,} rows of {emptied[0]}."
        )
    if short := [f"{kept[split]:,} of the {drawn[split]:,} in {split}" for split in drawn - kept]:
        notes.append(f"The transform dropped some rows, and kept {', '.join(short)}.")


def _by_function(own: Loaded, row: Row, rng: np.random.Generator) -> Row | None:
    given = as_dict(row)
    given.pop("log_probability", None)  # which is that of the row as it was
    with users_errors(own.path, lambda: f"The row was {as_dict(row)!r:.300}."):
        new = own.function(given, rng)
    if new is None:
        return None
    try:
        found = as_row(new)
    except Malformed as error:
        raise TrainerError(
            f"{own.place}: {own.name} returned {new!r:.200}. {error} A transform may also return None."
        ) from None
    if stale := _left_behind(row, found):
        raise TrainerError(
            f"{own.place}: {own.name} made {found.source!r:.100} of {row.source!r:.100}, and left its "
            f'{stale} as before. Change that too, or take it out with `| {{"{stale}": None}}`.'
        )
    return found if "groups" in new else found._replace(groups=row.groups)


def _left_behind(old: Row, new: Row) -> str:
    """The field, if any, that still belongs to the text as it was."""
    if new.target is not None or new.source == old.source:
        return ""
    before = fields_of(old)
    after = fields_of(new)
    if before.get("candidates") and before["candidates"] == after.get("candidates"):
        return "candidates"
    if "region" in before and before["region"] == after.get("region"):
        meant, found = (row.source.split()[slice(*before["region"])] for row in (old, new))
        return "region" if meant != found and {*meant} <= {*new.source.split()} else ""
    return ""


def _reordered(name: str, seed: int, row: Row, rng: np.random.Generator) -> Row:
    """A target stays as it is. A text's candidates are reordered as it is, so that they stay its rivals."""
    luck = int(rng.integers(2**62))

    def moved(text: str) -> str:
        words = text.split()
        return " ".join(words[at] for at in _order(name, len(words), seed, luck))

    new = row._replace(source=moved(row.source))
    if row.target is not None or not ('"candidates"' in row.extras or '"region"' in row.extras):
        return new
    fields = fields_of(row)
    region = None  # any other order tears it apart
    if name == "reversed" and "region" in fields:
        region = [len(row.source.split()) - end for end in reversed(fields["region"])]
    candidates = list(map(moved, fields["candidates"])) if "candidates" in fields else None
    return with_fields(new, candidates=candidates, region=region)


def _order(name: str, length: int, seed: int, luck: int) -> list[int]:
    places = list(range(length))
    if name == "reversed":
        return places[::-1]
    rng = Random(f"permuted {seed % FIRST_STAGE} {length}" if name == "permuted" else luck)
    window = WINDOW.fullmatch(name)
    width = int(window[1]) if window else max(1, length)
    blocks = [places[at : at + width] for at in range(0, length, width)]
    return [place for block in blocks for place in rng.sample(block, len(block))]


def shuffled_control(rows: Dealt, settings: CorpusSettings) -> Dealt:
    """The same rows, with each text's or source's tokens in a random order. A target stays as it is."""
    rng = Random(f"shuffled {settings.seed}")
    trained = set[int]()
    for split, row in rows:
        words = row.source.split(" ")
        for _ in range(_RESHUFFLES):
            rng.shuffle(words)
            source = " ".join(words)
            if split == "train" or hash(source) not in trained:
                break
        if split == "train" and not settings.overlap:
            trained.add(hash(source))
        if row.target is None:  # it no longer has its region, and its candidates are of another language
            row = with_fields(row, region=None, candidates=None)
        yield split, row._replace(source=source)
