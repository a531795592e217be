"""Builds corpora into a dataset folder."""

import os
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, closing, contextmanager
from importlib.metadata import version
from pathlib import Path

import pyarrow.compute as pc
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from . import folder
from .config import CONSTRAINTS, LogicConfig
from .errors import LogicError
from .grammar import token_classes, vocabulary
from .informativity import check_feasible
from .splits import Blocks, block_source, draw_splits
from .storage import SPLITS, TALLIES, RowHash, SplitWriter, schema

_MEANS = [*(name for name, _ in TALLIES), "satisfiable"]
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
    """
    root, config = Path(out), LogicConfig() if config is None else config
    names = [constraints] if isinstance(constraints, str) else list(dict.fromkeys(constraints))
    for name in names or [""]:
        if name not in CONSTRAINTS:
            raise LogicError(f"Unknown constraint {name!r}. Choose from {', '.join(CONSTRAINTS)}.")
    if not isinstance(config, LogicConfig):
        raise LogicError(f"config must be a LogicConfig, not {type(config).__name__}.")
    if not isinstance(workers, int) or not 1 <= workers <= _MAX_WORKERS:
        raise LogicError(f"workers must be a whole number from 1 to {_MAX_WORKERS}, not {workers!r}.")
    if "informativity" in names:
        check_feasible(config)

    staging = root / folder.STAGING
    try:
        folder.check_writable(root, names)
        root.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            stack.callback(folder.lock(root).release)
            folder.check_writable(root, names)  # again: another build may have held the lock
            shutil.rmtree(staging, ignore_errors=True)  # left by a killed build
            stack.callback(shutil.rmtree, staging, ignore_errors=True)
            blocks, built = stack.enter_context(block_source(workers)), {}
            for name in names:
                total = config.train_size + config.validation_size + config.test_size
                with progress_bar(name, total, progress) as advance:
                    built[name] = _write_corpus(staging / name, config, blocks, advance)
            folder.install(root, staging, built)
    except OSError as error:
        raise LogicError(f"Cannot write to {root}: {error.strerror or error}.") from None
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
    name, hashed = target.name, RowHash()
    sums: Counter[str] = Counter()
    with ExitStack() as stack:
        writers = {split: stack.enter_context(closing(SplitWriter(target, split))) for split in SPLITS}
        for split, batch in draw_splits(name, config, blocks):
            stored = batch.select(schema(name).names)
            writers[split].write(stored)
            hashed.update(split, stored)
            for key in {"train": _MEANS, "validation": [], "test": ["in_train"]}[split]:
                sums[key] += pc.sum(batch[key], min_count=0).as_py()
            advance(len(batch))
        for writer in writers.values():
            writer.flush()

    content_hash = hashed.hexdigest()
    files = {
        split: [
            shard.rename(target / f"{split}-{content_hash}-{at:05}.parquet").name
            for at, shard in enumerate(writer.shards)
        ]
        for split, writer in writers.items()
    }
    means = {key: sums[key] / config.train_size for key in _MEANS}
    return {
        "format_version": folder.FORMAT_VERSION,
        "name": name,
        "task": "language-model",
        "package": folder.PACKAGE,
        "package_version": version(folder.PACKAGE),
        "settings": config.model_dump(),
        "seed": config.seed,
        "content_hash": content_hash,
        "files": files,
        "rows": {split: getattr(config, f"{split}_size") for split in SPLITS},
        "statistics": means | {"test_overlap": sums["in_train"] / config.test_size},
        "vocabulary": vocabulary(config.symbols, config.synonyms),
        "token_classes": token_classes(config.symbols, config.synonyms),
    }
