"""Describes a user's corpus in one pass over its rows, and writes it as an ordinary dataset folder."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, islice
from pathlib import Path

import pyarrow as pa

from formsense.trainers.data.groups import MAX_GROUPS
from formsense.trainers.data.vocabulary import SEPARATOR
from formsense.trainers.errors import TrainerError

from ..dataset_folder import finish, write_rows
from .design import SPLITS, CorpusSettings
from .rows import Row
from .splitting import dealt

_CHUNK = 10_000


class Tally:
    """What is known of a corpus once `chunks` has been gone through."""

    def __init__(self, settings: CorpusSettings) -> None:
        self.settings, self.notes, self.labelled = settings, list[str](), False
        self.rows, self.tokens, self.overlap = Counter[str](), Counter[str](), Counter[str]()
        self.words = {split: set[str]() for split in SPLITS}
        self.groups = {split: set[str]() for split in SPLITS}
        self.sources = {split: set[int]() for split in SPLITS}
        self._digest = hashlib.sha256()

    def chunks(self) -> Iterator[tuple[str, list[Row]]]:
        for split, own in groupby(dealt(self.settings, self.notes), lambda each: each[0]):
            while rows := [row for _, row in islice(own, _CHUNK)]:
                self._count(split, rows)
                yield split, rows

    def _count(self, split: str, rows: list[Row]) -> None:
        self.labelled = rows[0].target is not None
        for source, target, groups in rows:
            words = (f"{source} {SEPARATOR} {target}" if target else source).split(" ")
            self.words[split].update(words)
            self.tokens[split] += len(words) - self.labelled
            self.groups[split].update(groups)
        hashes = [hash(row.source) for row in rows]
        self.overlap[split] += sum(each in self.sources["train"] for each in hashes)
        self.sources[split].update(hashes)
        self.rows[split] += len(rows)
        self._digest.update("".join(f"{split} {tuple(row)!a}\n" for row in rows).encode())
        if len(self.groups[split]) > MAX_GROUPS:
            raise TrainerError(
                f"{self.settings.generator} gives over {MAX_GROUPS:,} groups, which is the limit. A group "
                f"is a kind of row, and each needs many rows. One of them is {min(self.groups[split])!r}."
            )

    @property
    def content(self) -> str:
        return self._digest.hexdigest()[:16]

    @property
    def vocabulary(self) -> list[str]:
        return sorted(set().union(*self.words.values()))

    @property
    def statistics(self) -> dict[str, float]:
        found = {
            "tokens": self.tokens["train"] / self.rows["train"],
            "vocabulary": len(self.vocabulary) - self.labelled,
        }
        for split in SPLITS:
            found |= {f"{split}_rows": self.rows[split], f"{split}_distinct": len(self.sources[split])}
        return found | {f"{split}_overlap": self.overlap[split] / self.rows[split] for split in SPLITS[1:]}


def build(folder: Path, name: str, settings: CorpusSettings) -> None:
    tally = Tally(settings)

    def tables() -> Iterator[tuple[str, pa.Table]]:
        for split, rows in tally.chunks():
            sources, targets, groups = zip(*rows, strict=True)
            columns = {"source": sources, "target": targets} if tally.labelled else {"text": sources}
            yield split, pa.table(columns | {"groups": pa.array(groups, pa.list_(pa.string()))})

    write_rows(folder, tables())
    # A folder may be published, so it names its source without this machine's path.
    origin = {key: Path(value).name for key in ("generator", "path") if (value := getattr(settings, key))}
    about = {
        "task": "labelled" if tally.labelled else "language-model",
        "settings": settings.model_dump(mode="json") | origin,
        "seed": settings.seed,
        "content_hash": tally.content,
        "rows": {split: tally.rows[split] for split in SPLITS},
        "vocabulary": tally.vocabulary,
        "token_classes": {},
        "statistics": tally.statistics,
    }
    columns = "a `source`, the `target` to give for it," if tally.labelled else "a `text`"
    finish(folder, f"{columns} and the `groups` that it belongs to", about)
