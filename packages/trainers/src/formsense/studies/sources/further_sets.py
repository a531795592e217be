"""The rows of a study's named test sets."""

import zlib
from collections import Counter
from collections.abc import Iterator, Set
from contextlib import closing
from random import Random

from formsense.trainers.data.cells import Row
from formsense.trainers.errors import TrainerError, some

from .grammar_rows import from_grammar, grammar_of
from .rows import from_generator
from .settings import SPLITS, CorpusSettings

FREE_DRAWS = 20_000  # how long a generator may take to give rows that can be used
DRAWS_A_ROW = 200
_SIZE = 1000


def rows_of(
    name: str, settings: CorpusSettings, stored: dict[str, list[Row]], trained: Set[int]
) -> tuple[list[Row], float]:
    """The rows, and the share that was left out for being in `trained`, which has hashes of sources.

    `stored` has the splits of the user's files. Each set has a random stream of its own, so that adding
    one changes no other.
    """
    own = settings.tests.get(name)
    seed = [settings.seed, 2, zlib.crc32(name.encode())]
    size = own.size if own else None
    held = own.hold_out if own else None
    if grammar := grammar_of(settings, name):
        rows, skipped = _kept(name, from_grammar(grammar, seed), size or _SIZE, held, trained)
    elif own and not own.path and (generator := own.generator or settings.generator):
        arguments = own.arguments if own.generator else settings.arguments | own.arguments
        most = size or _SIZE
        with closing(from_generator(generator, seed, arguments, most, f"tests.{name}")) as source:
            rows, skipped = _kept(name, source, most, held, trained)
    else:
        every = stored[name] if name in stored else [row for split in SPLITS for row in stored.get(split, ())]
        rows, skipped = _kept(name, iter(every), None, held, trained)
        if size and size < len(rows):
            rows = [rows[index] for index in sorted(Random(str(seed)).sample(range(len(rows)), size))]
    if size and len(rows) < size:
        raise TrainerError(f"tests.{name}.size is {size:,}, and there are only {len(rows):,} rows for it.")
    return rows, skipped


def _kept(
    name: str, source: Iterator[Row], most: int | None, held: str | None, trained: Set[int]
) -> tuple[list[Row], float]:
    rows = []
    skipped = Counter[str]()
    groups: set[str] = set()
    for row in source:
        if held and held not in row.groups:
            skipped["group"] += 1
            groups.update(row.groups if len(groups) < 1000 else ())
        elif hash(row.source) in trained:
            skipped["trained"] += 1
        else:
            rows.append(row)
        if most and (len(rows) == most or skipped.total() > FREE_DRAWS + DRAWS_A_ROW * len(rows)):
            break
    if rows:
        return rows, skipped["trained"] / (skipped["trained"] + len(rows))
    if skipped["trained"]:
        raise TrainerError(f"tests.{name}: every row is in train too. Remove overlap = false.")
    if skipped["group"]:
        known = some(sorted(groups)) or "none"
        raise TrainerError(f"tests.{name}: no row is in the group {held!r}. The groups are: {known}.")
    raise TrainerError(f"tests.{name}: its generator gave no row.")
