"""Describes a user's corpus in one pass over its rows, and marks those that training has seen."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby, islice
from typing import Any

from formsense.trainers.data.cells import Row
from formsense.trainers.data.groups import MAX_GROUPS, labels_of
from formsense.trainers.errors import TrainerError

from ..records.row_sets import within
from .order import check_mixed
from .settings import SPLITS, CorpusSettings
from .splitting import Dealing, dealt
from .telling import Telling
from .true_probabilities import Ideal, ideal_of

_CHUNK = 10_000
_MEMORY = ("seen", "unseen")
_MOST_LABELS = 1000
_MOST_SHOWN = 5


class Tally:
    """What is known of a corpus once `chunks` has been gone through."""

    def __init__(self, settings: CorpusSettings) -> None:
        self.settings = settings
        self.dealing = Dealing()
        self.labelled = False
        self.memory = _MEMORY  # the groups of the rows that are in train too, and of the others
        self.rows = Counter[str]()
        self.overlap = Counter[str]()
        self.with_unknown = Counter[str]()  # rows with a token that train lacks
        # By split. A folder's files may bring more of them than the settings name.
        self.words = defaultdict[str, Counter[str]](Counter)
        self.groups = defaultdict[str, Counter[str]](Counter)  # the user's own
        self.lengths = defaultdict[str, Counter[int]](Counter)
        self.sources = defaultdict[str, set[int]](set)
        self.tested: dict[str, list[Row]] = {}  # the rows of all but train, with our groups too
        self.labels: set[str | None] = set()  # the targets of train, up to a number
        self.offered: set[str] = set()  # the tokens of the rows' candidates
        self.ideal = Ideal([])
        self._digest = hashlib.sha256()
        self.telling = Telling()

    def chunks(self) -> Iterator[tuple[str, list[Row]]]:
        tested = {}
        for split, own in groupby(dealt(self.settings, self.dealing), lambda each: each[0]):
            while rows := [row for _, row in islice(own, _CHUNK if split == "train" else None)]:
                self._count(split, rows)
                if split == "train":
                    yield self._hashed(split, rows)
                else:
                    tested[split] = rows
        if self.settings.generator:
            check_mixed(self.settings.origin, self.groups, self.lengths, self.settings.overlap)
        self.ideal = ideal_of(self.settings, tested, self.dealing.has_probabilities)
        if any(name in labels for name in _MEMORY for labels in self.groups.values()):
            self.memory = ("rows=seen", "rows=unseen")  # the user's own groups keep their names
        for split, rows in tested.items():
            self.tested[split] = list(map(self._marked, rows)) if split in SPLITS else rows
            yield self._hashed(split, self.tested[split])

    def _marked(self, row: Row) -> Row:
        seen, unseen = self.memory
        if hash(row.source) in self.sources["train"]:
            return row._replace(groups=labels_of([*row.groups, seen]))
        ours = [within(unseen, group) for group in ("all", *row.groups)]
        return row._replace(groups=labels_of([*row.groups, *ours]))

    def _hashed(self, split: str, rows: list[Row]) -> tuple[str, list[Row]]:
        self._digest.update("".join(f"{split} {row[:3]!a}\n" for row in rows).encode())
        self._digest.update(
            "".join(
                f"{at} {row.extras}" for at, row in enumerate(rows) if row.extras and split != "train"
            ).encode()
        )
        return split, rows

    def _count(self, split: str, rows: list[Row]) -> None:
        self.labelled = self.labelled if self.rows else rows[0].target is not None
        if any(self.labelled != (row.target is not None) for row in rows):
            raise TrainerError(
                f"The rows of {split} and those of train are of different kinds. Give all a text, or all a "
                "source and a target."
            )
        for source, target, groups, extras in rows:
            words = f"{source} {target or ''}".split()
            self.words[split].update(words)
            self.groups[split].update(groups)
            self.lengths[split][len(words)] += 1
            if split == "train":
                self.telling.add(source, target, groups)
                self.labels.update([target] if len(self.labels) < _MOST_LABELS else ())
            else:
                if '"candidates"' in extras:
                    self.offered.update(" ".join(json.loads(extras).get("candidates", ())).split())
                self.with_unknown[split] += not all(word in self.words["train"] for word in words)
                self.overlap[split] += hash(source) in self.sources["train"]
            self.sources[split].add(hash(source))
        self.rows[split] += len(rows)
        if len(self.groups[split]) > MAX_GROUPS:
            raise TrainerError(
                f"{self.settings.origin} gives over {MAX_GROUPS:,} groups, which is the limit. A group "
                f"is a kind of row, and each needs many rows. One of them is {min(self.groups[split])!r}."
            )

    @property
    def content(self) -> str:
        return self._digest.hexdigest()[:16]

    @property
    def vocabulary(self) -> list[str]:
        return sorted(self.offered.union(*self.words.values()))

    def unknown(self, split: str) -> dict[str, Any]:
        """The shares of a split's `rows` and `tokens` that hold what train lacks, and some `examples`."""
        words = self.words[split]
        lacking = Counter({word: count for word, count in words.items() if word not in self.words["train"]})
        return {
            "rows": self.with_unknown[split] / self.rows[split],
            "tokens": lacking.total() / (words.total() or 1),
            "examples": [word for word, _ in lacking.most_common(_MOST_SHOWN)],
            "kinds": len(lacking),
        }

    @property
    def statistics(self) -> dict[str, float]:
        found = {
            "tokens": self.words["train"].total() / self.rows["train"],
            "vocabulary": len(self.vocabulary),
        }
        if self.ideal.entropy is not None:
            found["entropy"] = self.ideal.entropy
        for split in self.rows:
            found |= {f"{split}_rows": self.rows[split], f"{split}_distinct": len(self.sources[split])}
        for split in self.tested:
            found[f"{split}_overlap"] = self.overlap[split] / self.rows[split]
            found[f"{split}_tokens"] = self.words[split].total() / self.rows[split]
            found[f"{split}_unknown"] = self.unknown(split)["tokens"]
            found[f"{split}_dropped"] = self.dealing.dropped[split]
        return found
