"""Draws the three splits in blocks, each with its own random stream, so workers cannot change the rows."""

import gc
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Set
from concurrent.futures import Future, ProcessPoolExecutor, wait
from contextlib import contextmanager
from functools import lru_cache
from itertools import count, islice
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ..config import LogicConfig
from ..constraints import Constraint
from ..constraints.holdout import advice_for_more, describe, held_out, kept_chance
from ..constraints.sampling import Row, Sampler
from ..errors import LogicError
from ..language.grammar import symbol_names
from .storage import schema, tallies

BLOCK = 1_000
_PATIENCE = 100  # blocks between two checks that new sentences still turn up
_BURST = 10  # blocks that are hashed and written together


class Drawing(NamedTuple):
    """What a worker needs of a constraint, which may not be registered there."""

    name: str
    draw: Callable[[Sampler], Row]
    fields: pa.Schema
    distinct: bool


# The constraint, its settings, the split, the block's number, and the symbols if not all may be used.
Task = tuple[Drawing, LogicConfig, str, int, list[str] | None]
Blocks = Callable[[Iterable[Task], list[Task]], Iterator[pa.RecordBatch]]


@lru_cache(maxsize=1)
def _all_symbols(symbols: int) -> list[str]:
    return symbol_names(symbols)


@lru_cache(maxsize=1)
def _first_blocks(name: str, config: LogicConfig) -> dict[str, int]:
    """The block in which this process first drew each formula of one symbol."""
    return {}


def _draw_block(task: Task) -> pa.RecordBatch:
    (name, draw, fields, distinct), config, split, number, symbols = task
    sampler = Sampler(config, symbols or _all_symbols(config.symbols), f"{name}/{split}/{number}")
    rows = [draw(sampler) for _ in range(BLOCK)]
    if distinct and split == "train":
        # Half the draws repeat one of the few shortest sentences. Whatever an earlier block had is sure to
        # be refused, so dropping it here changes no row, and saves packing and sending it.
        first = _first_blocks(name, config)
        rows = [row for row in rows if row[2] > 2 or first.setdefault(row[1], number) >= number]
    if config.holds_out:
        rows = [row for row in rows if held_out(row[1], row[3], config) == (split == "test")]
    columns = zip(*rows, strict=True) if rows else [()] * len(fields)
    return pa.record_batch([pa.array(c, f.type) for c, f in zip(columns, fields, strict=True)], schema=fields)


def _start_worker() -> None:
    def leave_with_parent() -> None:
        # Orphans of a killed build would otherwise wait for ever, holding the folder's lock.
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    gc.disable()  # drawing makes no cycles, and a collection would copy every page that a fork inherited
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=leave_with_parent, daemon=True).start()


@contextmanager
def block_source(workers: int) -> Iterator[Blocks]:
    """A function from tasks to their blocks, in order. Idle workers start on the tasks likely to follow."""
    if workers == 1:
        yield lambda tasks, likely_next: map(_draw_block, tasks)
        return

    early: dict[Task, Future[pa.RecordBatch]] = {}

    def blocks(tasks: Iterable[Task], likely_next: list[Task]) -> Iterator[pa.RecordBatch]:
        pending: deque[Future[pa.RecordBatch]] = deque()
        for task in tasks:
            started = early.pop(task, None) if task[-1] is None else None  # a list cannot be a key
            pending.append(started or pool.submit(_draw_block, task))
            if len(pending) >= _BURST + 8 * workers:  # enough to keep them busy while a burst is written
                # Woken for every block, this process would displace a worker and start on cold caches.
                wait([pending[_BURST - 1]])
                yield from (pending.popleft().result() for _ in range(_BURST))
        early.update({task: pool.submit(_draw_block, task) for task in likely_next if task not in early})
        while pending:
            yield pending.popleft().result()

    pa.array([0])  # pyarrow imports pandas on first use: once here, not again in each forked worker
    pool = ProcessPoolExecutor(workers, initializer=_start_worker)
    try:
        yield blocks
    finally:
        pool.shutdown(cancel_futures=True)


def draw_splits(
    constraint: Constraint, config: LogicConfig, blocks: Blocks
) -> Iterator[tuple[str, pa.RecordBatch]]:
    """The rows of train, validation and test, with their tallies and whether training has the formula."""
    test = _draw_split(constraint, config, "test", blocks, said=set())
    if config.holds_out:  # if any split runs short it is this one, so find out before the long work
        test = iter(list(test))
    trained: set[str] = set()
    unseen = set(_all_symbols(config.symbols))
    train = _draw_split(constraint, config, "train", blocks, said=trained)
    while burst := list(islice((batch for batch, _ in train if len(batch)), _BURST)):
        batch = pa.Table.from_batches(burst).combine_chunks().to_batches()[0]
        if unseen:
            tokens = pc.unique(pc.split_pattern(batch["formula"], " ").flatten())
            unseen.difference_update(tokens.to_pylist())
        yield "train", batch

    seen = [name for name in _all_symbols(config.symbols) if name not in unseen] if unseen else None
    if constraint.from_worlds and seen and 1 << len(seen) < config.targets + config.alternatives:
        raise LogicError(f"{constraint.name}: training has too few symbols for validation. Raise train_size.")
    validation = _draw_split(constraint, config, "validation", blocks, set(), barred=trained, symbols=seen)
    for batch, _ in validation:
        yield "validation", batch
    for batch, formulas in test:
        yield (
            "test",
            batch.append_column(
                "in_train", pa.array([formula in trained for formula in formulas], pa.bool_())
            ),
        )


def _admit(
    batch: pa.RecordBatch, most: int, said: set[str], barred: Set[str], distinct: bool
) -> tuple[pa.RecordBatch, list[str]]:
    """Up to `most` rows, with their formulas, which join `said`. With `distinct`, none is said twice."""
    formulas = batch["formula"].to_pylist()
    if not (barred or distinct):
        said.update(formulas[:most])
        return batch[:most], formulas[:most]
    keep = []
    for at, formula in enumerate(formulas):
        if formula not in barred and not (distinct and formula in said):
            keep.append(at)
            said.add(formula)
            if len(keep) == most:
                break
    return batch.take(pa.array(keep, pa.int32())), [formulas[at] for at in keep]


def _draw_split(
    constraint: Constraint,
    config: LogicConfig,
    split: str,
    blocks: Blocks,
    said: set[str],
    barred: Set[str] = frozenset(),
    symbols: list[str] | None = None,
) -> Iterator[tuple[pa.RecordBatch, list[str]]]:
    size = missing = missing_before = getattr(config, f"{split}_size")
    drawn, kept = 0, BLOCK // 2 if barred else BLOCK
    fields = pa.schema([*schema(constraint), *((name, pa.int32()) for name in tallies(constraint))])
    drawing = Drawing(constraint.name, constraint.draw, fields, constraint.distinct)

    def tasks() -> Iterator[Task]:
        """As many blocks as the latest yield suggests. A wrong guess costs time, and changes no row."""
        for number in count(drawn):
            if (number - drawn) * max(kept, BLOCK // 10) >= missing:
                return
            yield drawing, config, split, number, symbols

    following = [("validation", 0), ("validation", 1), ("test", 0)] if split == "train" else []
    while missing:
        for block in blocks(tasks(), [(drawing, config, *each, None) for each in following]):
            batch, formulas = _admit(block, missing, said, barred, constraint.distinct)
            missing, drawn, kept = missing - len(batch), drawn + 1, len(batch)
            yield batch, formulas
            if not missing:
                return
            if drawn % _PATIENCE == 0:
                gained, missing_before = missing_before - missing, missing
                if gained < BLOCK and 20 * gained < missing:
                    raise LogicError(
                        f"{constraint.name}: new sentences ran out after {size - missing:,} of the {size:,} "
                        f"for {split} ({gained} in the last {_PATIENCE * BLOCK:,} draws). "
                        f"Lower {split}_size. {_advice(constraint, config, split)}"
                    )


def _advice(constraint: Constraint, config: LogicConfig, split: str) -> str:
    more = "Or allow more sentences, for example with more symbols."
    if not config.holds_out:
        return more
    if not constraint.from_worlds and kept_chance(config)[split == "test"] < 0.02:
        more = f"Or make their kind commoner: {advice_for_more(config, split == 'test').lower()}."
    return f"{more} Only test may have sentences that {describe(config)}."
