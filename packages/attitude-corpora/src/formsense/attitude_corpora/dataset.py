"""Builds datasets into a folder, and reports what a folder holds."""

import hashlib
from collections.abc import Callable, Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from rich.console import Console
from rich.progress import Progress

from . import folder
from .allocation import SPLITS, allocate, split_counts
from .card import PACKAGE
from .conditions import CONDITIONS
from .config import DISTRIBUTIONS, AttitudeConfig, find_distribution, minimum_rows
from .errors import AttitudeError
from .lexicon import SLOTS, token_classes
from .program import WEIGHTS
from .rows import SCHEMA, Row, draw, hashed_form, spell

_BATCH = 10_000


def build(
    out: str | Path,
    distributions: str | Iterable[str] | None = None,
    config: AttitudeConfig | None = None,
    *,
    progress: bool = False,
) -> dict[str, dict[str, Any]]:
    """Build each distribution into `out`, beside any that are there, and return their statistics by name.

    With no names, build those that `config.proportions` defines or, if it defines none, the paper's nine.
    """
    config, root = config or AttitudeConfig(), Path(out).expanduser()
    if distributions is None:
        distributions = list(config.proportions) or DISTRIBUTIONS
    asked = [distributions] if isinstance(distributions, str) else distributions
    names = list(dict.fromkeys(find_distribution(name, config)[0] for name in asked))
    if not names:
        raise AttitudeError(f"Name at least one distribution to build, such as {DISTRIBUTIONS[0]}.")
    # All are planned before any is written, so that impossible settings change nothing.
    plans = {name: split_counts(allocate(name, config)) for name in names}

    built = {}
    with (
        folder.writing(root, names) as staging,
        Progress(console=Console(stderr=True), disable=not progress) as bar,
    ):
        task = bar.add_task("", total=config.size * len(names))
        for name, splits in plans.items():
            bar.update(task, description=name)
            digest, example = _write(staging, splits, config, lambda rows: bar.advance(task, rows))
            manifest = _manifest(name, config, digest, _statistics(splits) | {"example": example})
            folder.install(root, staging, manifest)
            built[name] = manifest["statistics"]
    return built


def stats(path: str | Path) -> dict[str, dict[str, Any]]:
    """The recorded statistics of each dataset in a folder, by name. `verify` checks them against the rows."""
    return {manifest["name"]: manifest["statistics"] for manifest in folder.find_datasets(path)[1]}


def _write(
    staging: Path, splits: dict[str, dict[str, int]], config: AttitudeConfig, advance: Callable[[int], None]
) -> tuple[str, Row]:
    """Write one file per split. Returns the content hash and the first training row."""
    digest, draws = hashlib.sha256(), draw(splits, config.seed)
    for split in SPLITS:
        with pq.ParquetWriter(staging / split, SCHEMA, compression="zstd") as writer:
            for start in range(0, len(draws[split]), _BATCH):
                rows = list(spell(draws[split][start : start + _BATCH], config.value_tokens))
                digest.update(hashed_form(split, rows))
                writer.write_table(pa.Table.from_pylist(rows, SCHEMA))
                advance(len(rows))
    return digest.hexdigest(), next(spell(draws["train"], config.value_tokens))


def _statistics(splits: dict[str, dict[str, int]]) -> dict[str, Any]:
    counts = [sum(splits[split][condition.name] for split in SPLITS) for condition in CONDITIONS]
    matching = sum(count for count, condition in zip(counts, CONDITIONS, strict=True) if condition.matching)
    return {
        "size": sum(counts),
        "rows": {split: sum(splits[split].values()) for split in SPLITS},
        "smallest": min(counts),
        "largest": max(counts),
        "band": max(counts) - min(counts),
        **{
            key: {
                part: float(sum(w * n for w, n in zip(ws, counts, strict=True))) for part, ws in parts.items()
            }
            for key, parts in WEIGHTS.items()
        },
        "clauses": {"matching": matching, "non-matching": sum(counts) - matching},
        "conditions": {c.name: {split: splits[split][c.name] for split in SPLITS} for c in CONDITIONS},
    }


def _manifest(name: str, config: AttitudeConfig, digest: str, statistics: dict[str, Any]) -> folder.Manifest:
    settings = config.model_dump()
    settings["min_per_condition"] = minimum_rows(config.size, config.min_per_condition)
    settings["proportions"] = {key: value for key, value in settings["proportions"].items() if key == name}
    classes = token_classes(config.value_tokens)
    return {
        "format_version": folder.FORMAT_VERSION,
        "name": name,
        "task": "slots",
        "package": PACKAGE,
        "package_version": version(PACKAGE),
        "settings": settings,
        "seed": config.seed,
        "content_hash": digest,
        "files": {split: [f"{split}-{digest[:16]}-00000.parquet"] for split in SPLITS},
        "rows": statistics["rows"],
        "vocabulary": [token for tokens in classes.values() for token in tokens],
        "token_classes": classes,
        "statistics": statistics,
        "slots": [{"name": slot, "words": list(words)} for slot, words in SLOTS.items()],
    }
