"""Builds corpora into a dataset folder."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, closing, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pyarrow.compute as pc
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from ..config import LogicConfig, checked
from ..constraints import CONSTRAINTS, find_constraint
from ..errors import LogicError
from ..files import patiently
from ..language.grammar import token_classes, vocabulary
from . import folder
from .splits import Blocks, block_source, draw_splits
from .statistics import count_connectives, describe_connectives
from .storage import SPLITS, TALLIES, RowHash, SplitWriter, schema, tallies

_MEANS = [*TALLIES, "satisfiable"]
_MAX_WORKERS = 256


def build(
    out: str | os.PathLike[str],
    constraints: str | Iterable[str] = CONSTRAINTS,
    config: LogicConfig | None = None,
    *,
    workers: int = 1,
    progress: bool = False,
) -> Path:
    """Write a corpus for each constraint into the dataset folder `out`, and return that folder.

    The rows depend on `config` alone. Other corpora in the folder stay, and nothing is replaced until every
    corpus asked for is complete.

    - `constraints`: the names of the corpora to build.
    - `workers`: how many processes work at once.
    - `progress`: whether to show a progress bar.

    Returns the path of the dataset folder.
    """
    root, config = Path(out).expanduser(), checked(config)
    names = [constraints] if isinstance(constraints, str) else list(dict.fromkeys(constraints))
    if not isinstance(workers, int) or not 1 <= workers <= _MAX_WORKERS:
        raise LogicError(f"workers must be a whole number from 1 to {_MAX_WORKERS}, not {workers!r}.")
    for name in names or [""]:
        find_constraint(name).check(config)

    try:
        with folder.staged(root, lambda: folder.check_writable(root, names)) as staging, ExitStack() as stack:
            blocks, built = stack.enter_context(block_source(workers)), {}
            for name in names:
                total = config.train_size + config.validation_size + config.test_size
                with progress_bar(name, total, progress) as advance:
                    built[name] = _write_corpus(staging / name, config, blocks, advance)
            folder.install(root, staging, built)
    except BrokenProcessPool:
        raise LogicError(
            "A worker process died. Memory may have run out; or, on macOS and Windows, a script must call "
            'build() under `if __name__ == "__main__":`.'
        ) from None
    return root


@contextmanager
def progress_bar(label: str, total: int, shown: bool) -> Iterator[Callable[[int], None]]:
    # No refresh thread, because the workers may be forked while the bar is up.
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    if not shown:
        yield lambda rows: None
        return
    with Progress(*columns, console=Console(stderr=True), auto_refresh=False, redirect_stdout=False) as bar:
        task = bar.add_task(f"{label:13}", total=total)
        yield lambda rows: bar.update(task, advance=rows, refresh=True)


def _write_corpus(
    target: Path, config: LogicConfig, blocks: Blocks, advance: Callable[[int], None]
) -> folder.Manifest:
    target.mkdir(parents=True)
    name, constraint, hashed = target.name, find_constraint(target.name), RowHash()
    sums: Counter[str] = Counter()
    occurrences: Counter[str] = Counter()
    summed = {"train": [*tallies(constraint), "satisfiable"], "validation": [], "test": ["in_train"]}
    with ExitStack() as stack:
        writers = {split: stack.enter_context(closing(SplitWriter(target, split))) for split in SPLITS}
        for split, batch in draw_splits(constraint, config, blocks):
            stored = batch.select(schema(constraint).names)
            writers[split].write(stored)
            hashed.update(split, stored)
            for key in summed[split]:
                sums[key] += pc.sum(batch[key], min_count=0).as_py()
            if split == "train":
                occurrences.update(count_connectives(batch["formula"], config.language))
            advance(len(batch))
        for writer in writers.values():
            writer.flush()

    content_hash = hashed.hexdigest()
    files = {}
    for split, writer in writers.items():
        files[split] = [f"{split}-{content_hash}-{at:05}.parquet" for at in range(len(writer.shards))]
        for shard, file in zip(writer.shards, files[split], strict=True):
            patiently(shard.rename, target / file)
    statistics: dict[str, Any] = {key: sums[key] / config.train_size for key in _MEANS}
    statistics["test_overlap"] = sums["in_train"] / config.test_size
    if constraint.from_worlds:
        statistics["worlds_redrawn"] = sums["redrawn"] / (sums["redrawn"] + config.train_size)
    statistics["connectives"] = describe_connectives(occurrences, config.language)
    statistics["unused_connectives"] = [
        c.name.lower() for c in config.language.connectives if not occurrences[c.name]
    ]
    return {
        "format_version": folder.FORMAT_VERSION,
        "name": name,
        "task": "language-model",
        "package": folder.PACKAGE,
        "package_version": version(folder.PACKAGE),
        "settings": config.model_dump(exclude_none=True),
        "seed": config.seed,
        "content_hash": content_hash,
        "files": files,
        "rows": {split: getattr(config, f"{split}_size") for split in SPLITS},
        "statistics": statistics,
        "vocabulary": vocabulary(config.symbols, config.language),
        "token_classes": token_classes(config.symbols, config.language),
    }
