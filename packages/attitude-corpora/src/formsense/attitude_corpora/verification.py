"""Checks stored datasets from their files: each row, then the counts, the hash and the card."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import zip_longest
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from .allocation import SPLITS
from .config import AttitudeConfig, find_distribution, minimum_rows
from .dataset import generator
from .errors import AttitudeError
from .folder import CARD, MANIFEST, Manifest, find_datasets
from .judge import LABELS, Cell, judge_of
from .language import Language
from .rows import Row, hashed_form

_MOST_LISTED = 20
_SHARE_TOLERANCE = 3  # rows


@dataclass(frozen=True)
class Problem:
    """One fault. `split` and `row`, counted from 0 as `load_dataset` does, are set where it has a place.

    - `dataset`: the name of the dataset that has it.
    - `message`: what is wrong, in words.
    """

    dataset: str
    message: str
    split: str | None = None
    row: int | None = None

    def __str__(self) -> str:
        place = [self.dataset, self.split, None if self.row is None else f"row {self.row}"]
        return f"{', '.join(filter(None, place))}: {self.message}"


@dataclass(frozen=True)
class Verification:
    """What `verify` found.

    `rows` has the rows read from each dataset. `problems` has the first 20 of each dataset's.

    - `problem_count`: how many faults there are in all.
    """

    rows: dict[str, int]
    problems: tuple[Problem, ...]
    problem_count: int

    @property
    def ok(self) -> bool:
        return not self.problem_count

    def __bool__(self) -> bool:
        return self.ok


def verify(path: str | Path) -> Verification:
    """Check every dataset in a folder, or one dataset's subfolder. Faults are returned, not raised.

    - `path`: the folder.

    Returns a `Verification`.
    """
    root, manifests = find_datasets(path)
    rows: Counter[str] = Counter({manifest["name"]: 0 for manifest in manifests})
    listed, total = [], 0
    for manifest in manifests:
        for number, problem in enumerate(_problems(root, manifest, rows)):
            total += 1
            if number < _MOST_LISTED:
                listed.append(problem)
    return Verification(dict(rows), tuple(listed), total)


def _batches(root: Path, manifest: Manifest, split: str) -> Iterator[list[Row]]:
    schema = generator(Language.of(manifest)).SCHEMA
    for name in manifest["files"][split]:
        with pq.ParquetFile(root / manifest["name"] / name) as file:
            if file.schema_arrow != schema:
                raise pa.ArrowInvalid(f"{name} must have the columns {', '.join(schema.names)}, as built")
            yield from (batch.to_pylist() for batch in file.iter_batches(5_000) if len(batch))


def is_as_built(root: Path, manifest: Manifest) -> bool:
    digest = hashlib.sha256()
    try:
        for split in SPLITS:
            for batch in _batches(root, manifest, split):
                digest.update(hashed_form(split, batch))
    except (OSError, UnicodeDecodeError, pa.ArrowException):
        return False
    return digest.hexdigest() == manifest["content_hash"]


def _problems(root: Path, manifest: Manifest, rows_read: Counter[str]) -> Iterator[Problem]:
    name, digest, sound = manifest["name"], hashlib.sha256(), True
    try:
        judge = judge_of(manifest)
    except (LookupError, TypeError, ValueError) as error:
        raise AttitudeError(f"{root / name / MANIFEST} is damaged ({error!r}). Build it again.") from None
    first_seen: dict[str, tuple[str, int]] = {}
    counts: dict[str, Counter[str]] = {split: Counter() for split in SPLITS}
    for split in SPLITS:
        index = 0
        try:
            for batch in _batches(root, manifest, split):
                digest.update(hashed_form(split, batch))
                rows_read[name] += len(batch)
                for row in batch:
                    first = first_seen.setdefault(row["source"], (split, index))
                    fault = judge.fault(row)
                    if not fault and first != (split, index):
                        fault = f"its input is also that of {first[0]}, row {first[1]}"
                    if fault:
                        sound = False
                        yield Problem(name, fault, split, index)
                    counts[split][row["condition"]] += 1
                    index += 1
        except (OSError, UnicodeDecodeError, pa.ArrowException) as error:
            yield Problem(name, f"cannot be read: {error}", split)
            return

    if digest.hexdigest() != manifest["content_hash"]:
        if sound:
            yield from _changed_rows(root, manifest)
        yield Problem(name, f"the rows do not have the content hash in {MANIFEST}")
    yield from (Problem(name, message) for message in _count_faults(manifest, judge.cells, counts))
    card = (root / CARD).read_bytes() if (root / CARD).is_file() else b""
    if not all(f"{name}/{file}".encode() in card for split in SPLITS for file in manifest["files"][split]):
        yield Problem(
            name, f"{CARD} does not list its files, so load_dataset cannot find them. Build it again"
        )


def _count_faults(
    manifest: Manifest, cells: dict[str, Cell], counts: dict[str, Counter[str]]
) -> Iterator[str]:
    config, recorded = AttitudeConfig.model_validate(manifest["settings"]), manifest["statistics"]
    totals = {condition: sum(counts[split][condition] for split in SPLITS) for condition in cells}
    if sum(totals.values()) != config.size:
        yield f"there are {sum(totals.values()):,} rows, and its size is {config.size:,}"
    least = minimum_rows(config.size, config.min_per_condition)
    for condition, total in totals.items():
        if total < least:
            yield f"{condition} has {total:,} rows, below the minimum of {least:,}"
        if any(abs(counts[split][condition] - total / 10) > 1 for split in ("validation", "test")):
            yield f"{condition} is not split 80/10/10"

    found: dict[str, dict[str, float]] = {
        "verbs": {
            verb: float(sum(Fraction(totals[c], len(x.verbs)) for c, x in cells.items() if verb in x.verbs))
            for verb in config.meanings
        },
        "main_values": {v: sum(totals[c] for c, x in cells.items() if x.label == v) for v in LABELS.values()},
    }
    for key, shares in find_distribution(manifest["name"], config)[1].shares().items():
        for part, share in shares.items():
            if abs(found[key][part] - share * config.size) > _SHARE_TOLERANCE:
                yield f"{part} has {found[key][part]:,} rows, and its share is {share * config.size:,.1f}"

    matching = sum(total for condition, total in totals.items() if cells[condition].matching)
    figures: dict[str, Any] = {
        **found,
        "size": sum(totals.values()),
        "rows": {split: counts[split].total() for split in SPLITS},
        "smallest": min(totals.values()),
        "largest": max(totals.values()),
        "band": max(totals.values()) - min(totals.values()),
        "clauses": {"matching": matching, "non-matching": sum(totals.values()) - matching},
        "conditions": {c: {split: counts[split][c] for split in SPLITS} for c in cells},
    }
    if config.task == "comprehension":
        figures["verb_only_baseline"] = _baseline(cells, counts)
    wrong = [f"statistics.{key}" for key, value in figures.items() if recorded[key] != value]
    if wrong := wrong + ["rows"] * (manifest["rows"] != figures["rows"]):
        yield f"the rows disagree with {', '.join(wrong)} in {MANIFEST}"


def _baseline(cells: dict[str, Cell], counts: dict[str, Counter[str]]) -> dict[str, Any]:
    seen: Counter[tuple[str, str, str]] = Counter()
    for name, ((verb,), _, label) in cells.items():
        seen.update({(split, verb, label): counts[split][name] for split in SPLITS})
    by_verb, right = {}, 0
    for verb in {cell.verbs[0] for cell in cells.values()}:
        guess = Counter({label: seen["train", verb, label] for label in LABELS.values()}).most_common()[0][0]
        right += seen["test", verb, guess]
        if rows := sum(seen["test", verb, label] for label in LABELS.values()):
            by_verb[verb] = {"label": guess, "accuracy": seen["test", verb, guess] / rows}
    return {"accuracy": right / max(1, counts["test"].total()), "by_verb": by_verb}


def _changed_rows(root: Path, manifest: Manifest) -> Iterator[Problem]:
    """Find an edit that left every row valid. The hash has given the verdict; redrawing only says where."""
    language, recorded = Language.of(manifest), manifest["statistics"]["conditions"]
    if any(sum(rows.values()) > language.capacity for rows in recorded.values()):
        return
    task = generator(language)
    draws = task.draw(language, {split: {c: recorded[c][split] for c in recorded} for split in SPLITS})
    for split in SPLITS:
        stored = (row for batch in _batches(root, manifest, split) for row in batch)
        for index, (row, built) in enumerate(zip_longest(stored, task.spell(language, draws[split]))):
            if row != built:
                what = "missing" if row is None else "the first that differs from what the settings build"
                yield Problem(manifest["name"], f"this row is {what}", split, index)
                break
