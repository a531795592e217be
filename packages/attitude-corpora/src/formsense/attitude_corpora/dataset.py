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

from . import comprehension, folder, production
from .allocation import SPLITS, allocate, split_counts
from .card import PACKAGE
from .config import DISTRIBUTIONS, AttitudeConfig, find_distribution, minimum_rows
from .errors import AttitudeError
from .language import Language
from .rows import Row, Splits, hashed_form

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

    - `distributions`: their names, such as "equal_balanced".
    - `config`: an `AttitudeConfig`.
    - `progress`: whether to show a progress bar.

    Returns what `stats` does, for the datasets that were built.
    """
    config, root = config or AttitudeConfig(), Path(out).expanduser()
    if distributions is None:
        distributions = list(config.proportions) or DISTRIBUTIONS
    asked = [distributions] if isinstance(distributions, str) else distributions
    names = list(dict.fromkeys(find_distribution(name, config)[0] for name in asked))
    if not names:
        raise AttitudeError(f"Name at least one distribution to build, such as {DISTRIBUTIONS[0]}.")
    # All are planned before any is written, so that impossible settings change nothing.
    language = Language(config)
    plans = {name: split_counts(allocate(name, config), language.mirrors) for name in names}

    built = []
    with (
        folder.writing(root, names, config.task) as staging,
        Progress(console=Console(stderr=True), disable=not progress) as bar,
    ):
        task = bar.add_task("", total=config.size * len(names))
        for name, splits in plans.items():
            bar.update(task, description=name)
            digest, example = _write(staging / name, splits, language, lambda rows: bar.advance(task, rows))
            manifest = _manifest(name, language, digest, _statistics(language, splits) | {"example": example})
            built.append(manifest)
        folder.install(root, staging, built)
    return {manifest["name"]: manifest["statistics"] for manifest in built}


def stats(path: str | Path) -> dict[str, dict[str, Any]]:
    """The recorded statistics of each dataset in a folder, by name. `verify` checks them against the rows.

    - `path`: the folder.

    Returns a dictionary for each dataset, with its splits, its shares and its rows by condition.
    """
    return {manifest["name"]: manifest["statistics"] for manifest in folder.find_datasets(path)[1]}


def generator(language: Language) -> Any:
    """The task's module, with its `SCHEMA`, `draw` and `spell`."""
    return comprehension if language.comprehension else production


def _write(
    staging: Path, splits: Splits, language: Language, advance: Callable[[int], None]
) -> tuple[str, Row]:
    """Write one file per split. Returns the content hash and the first training row."""
    staging.mkdir()
    task = generator(language)
    digest, draws = hashlib.sha256(), task.draw(language, splits)
    for split in SPLITS:
        with pq.ParquetWriter(staging / split, task.SCHEMA, compression="zstd") as writer:
            for start in range(0, len(draws[split]), _BATCH):
                rows = list(task.spell(language, draws[split][start : start + _BATCH]))
                digest.update(hashed_form(split, rows))
                writer.write_table(pa.Table.from_pylist(rows, task.SCHEMA))
                advance(len(rows))
    return digest.hexdigest(), next(task.spell(language, draws["train"]))


def _statistics(language: Language, splits: Splits) -> dict[str, Any]:
    conditions = language.conditions
    counts = [sum(splits[split][condition.name] for split in SPLITS) for condition in conditions]
    matching = sum(count for count, condition in zip(counts, conditions, strict=True) if condition.matching)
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
            for key, parts in language.weights.items()
        },
        "clauses": {"matching": matching, "non-matching": sum(counts) - matching},
        "conditions": {c.name: {split: splits[split][c.name] for split in SPLITS} for c in conditions},
        **(
            {"verb_only_baseline": comprehension.verb_only_baseline(language, splits)}
            if language.comprehension
            else {}
        ),
    }


def _manifest(name: str, language: Language, digest: str, statistics: dict[str, Any]) -> folder.Manifest:
    config = language.config
    settings = config.model_dump(mode="json", exclude={"task", "spelling", "verbs", "lexicon"})
    if language.comprehension:
        settings |= {"task": config.task, "spelling": config.spelling}
    # The paper's verbs and words go without saying.
    own = {
        "verbs": config.model_dump(mode="json")["verbs"],
        "lexicon": config.lexicon.model_dump(mode="json", exclude_defaults=True),
    }
    settings |= {key: table for key, table in own.items() if table}
    settings["min_per_condition"] = minimum_rows(config.size, config.min_per_condition)
    settings["proportions"] = {key: value for key, value in settings["proportions"].items() if key == name}
    classes = language.token_classes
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
        "slots": [{"name": slot, "words": list(words)} for slot, words in language.slots.items()],
    }
