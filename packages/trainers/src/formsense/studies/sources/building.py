"""Writes a user's corpus as an ordinary dataset folder."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from formsense.trainers.data.vocabulary import SEPARATOR

from .dataset_folder import finish, write_extras, write_rows
from .settings import CorpusSettings, without_folders
from .tally import Tally


def build(folder: Path, name: str, settings: CorpusSettings) -> None:
    tally = Tally(settings)

    def tables() -> Iterator[tuple[str, pa.Table]]:
        for split, rows in tally.chunks():
            sources, targets, groups, _ = zip(*rows, strict=True)
            columns = {"source": sources, "target": targets} if tally.labelled else {"text": sources}
            yield split, pa.table(columns | {"groups": pa.array(groups, pa.list_(pa.string()))})

    write_rows(folder, tables())
    tests = {name: without_folders(own.model_dump(mode="json")) for name, own in settings.tests.items()}
    extras = {split: [row.extras for row in rows] for split, rows in tally.tested.items()}
    about = {
        "task": "labelled" if tally.labelled else "language-model",
        "settings": without_folders(settings.model_dump(mode="json")) | {"tests": tests},
        "seed": settings.seed,
        "content_hash": tally.content,
        "rows": {split: tally.rows[split] for split in tally.rows},
        "vocabulary": sorted([*tally.vocabulary, *[SEPARATOR] * tally.labelled]),
        "token_classes": {},
        "statistics": tally.statistics,
        "extras": write_extras(folder, {split: own for split, own in extras.items() if any(own)}),
    }
    columns = "a `source`, the `target` to give for it," if tally.labelled else "a `text`"
    finish(folder, f"{columns} and the `groups` that it belongs to", about)
