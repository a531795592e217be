"""From a file's records to minimal pairs, whether a row has both sentences or one of them."""

import json
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ..errors import TrainerError
from .columns import Columns, columns_named, find_column
from .delimited import Wanted
from .extras import as_tokens
from .groups import labels_of
from .records import Record

SENTENCES = ("sentence_good", "sentence_bad")
ROLES = (*SENTENCES, "sentence", "label", "item", "groups")
_ADVICE = (
    "Name the two columns of sentences with --good and --bad. Where a row has one sentence, name its columns "
    "and the good label, as with --columns label=condition --good match, or without a header "
    "--columns label,sentence. In a study file these are pairs_good, pairs_bad and pairs_columns."
)

Pair = dict[str, str]  # the two sentences, and a value for some of the groups


class Form(NamedTuple):
    """`good` and `bad` name two columns or, where a row has one sentence, two labels."""

    good: str = SENTENCES[0]
    bad: str = SENTENCES[1]
    columns: Columns = Columns()

    @property
    def one_a_row(self) -> bool:
        return not {"sentence", "label", "item"}.isdisjoint(self.columns.names)

    def column(self, role: str) -> str:
        usual = dict(zip(SENTENCES, (self.good, self.bad), strict=True))
        return self.columns.names.get(role) or usual.get(role, role)

    @property
    def wanted(self) -> Wanted:
        roles = ("sentence", "label") if self.one_a_row else SENTENCES[:1]
        return Wanted([[self.column(role) for role in roles]], _ADVICE, self.columns.in_order)


def pairs_in(
    records: Iterable[Record], form: Form, groups: Sequence[str], told: dict[str, None], notes: list[str]
) -> Iterator[Pair]:
    """`told` is given a phrase on how they were read."""
    filled = (record for record in records if record.names)
    if form.one_a_row:
        yield from _joined(list(filled), form, groups, told, notes)
        return
    for record in filled:
        good, bad = (
            find_column(record.names, form.column(role), record.place, _ADVICE) for role in SENTENCES
        )
        if good == bad:
            raise TrainerError(f"--good and --bad both name the column {record.names[good]!r}.")
        told[f"good sentences from {record.names[good]!r}, bad ones from {record.names[bad]!r}"] = None
        yield _pair(_sentence(record, good), _sentence(record, bad), record, groups)


def _sentence(record: Record, index: int) -> str:
    value = record.values[index]
    if not (isinstance(value, str) and value.strip()):
        raise TrainerError(f"{record.place} has no {record.names[index]}: the cell is empty, or is not text.")
    return unicodedata.normalize("NFC", value)


def _pair(good: str, bad: str, record: Record, groups: Sequence[str]) -> Pair:
    pair = {SENTENCES[0]: good, SENTENCES[1]: bad}
    for group in (group for group in groups if columns_named(record.names, group)):
        value = record.values[find_column(record.names, group, record.place, "Keep one.")]
        if group == "groups":  # several labels, as in a corpus
            value = json.dumps(labels, ensure_ascii=False) if (labels := labels_of(value)) else None
        if value is not None and str(value).strip():
            pair.setdefault(group, unicodedata.normalize("NFC", str(value).strip()))
    return pair


def _joined(
    records: list[Record], form: Form, groups: Sequence[str], told: dict[str, None], notes: list[str]
) -> Iterator[Pair]:
    """Rows go together by their item or, with no such column, two by two. The good one gives the groups."""
    if not records:
        return

    def place_of(record: Record, role: str) -> int:
        return find_column(record.names, form.column(role), record.place, _ADVICE)

    def cell(record: Record, role: str) -> str:
        return str(as_tokens(record.values[place_of(record, role)])).strip()

    labels = [cell(record, "label").casefold() for record in records]
    good, bad = _two_labels(list(dict.fromkeys(labels)), form, records[0].place)
    kept = [(record, label) for record, label in zip(records, labels, strict=True) if label in (good, bad)]
    if len(kept) < len(records):
        notes.append(f"{len(records) - len(kept):,} rows are neither {good!r} nor {bad!r}, and are left out")
    by_item = "item" in form.columns.names or bool(columns_named(records[0].names, "item"))
    items = defaultdict(list)
    for index, (record, label) in enumerate(kept):
        items[cell(record, "item") if by_item else str(index // 2)].append((label, record))
    rule = f"by the column {form.column('item')!r}" if by_item else "two by two"
    told[f"good sentences are labelled {good!r} and bad ones {bad!r}, and rows go together {rule}"] = None
    for own in items.values():
        sides = dict(own)
        if len(own) != 2 or len(sides) != 2:
            raise TrainerError(
                f"{own[0][1].place}: this sentence does not have exactly one partner. Rows go together "
                f"{rule}, and each pair needs one {good!r} and one {bad!r}."
            )
        sentences = (_sentence(sides[label], place_of(sides[label], "sentence")) for label in (good, bad))
        yield _pair(next(sentences), next(sentences), sides[good], groups)


def _two_labels(labels: list[str], form: Form, place: str) -> tuple[str, str]:
    """Only "true" says by itself that it is the good one."""
    good = "true" if form.good == SENTENCES[0] else form.good.casefold()
    others = [label for label in labels if label != good]
    bad = form.bad.casefold() if form.bad != SENTENCES[1] else others[0] if len(others) == 1 else None
    if good not in labels or bad is None or bad not in others:
        raise TrainerError(
            f"{place}: the labels are {', '.join(map(repr, labels[:12]))}. Say which is the good one and "
            "which the bad, with --good and --bad, or pairs_good and pairs_bad in a study file."
        )
    return good, bad
