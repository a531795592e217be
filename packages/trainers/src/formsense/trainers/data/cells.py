"""From a file's records to rows: which columns are read, and what a cell may hold."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

from ..errors import TrainerError
from .columns import SKIPPED, Columns, columns_named, find_column
from .delimited import Wanted
from .extras import EXTRAS, as_tokens, packed
from .groups import Labels, labels_of
from .lines import LABELLED
from .records import Record
from .rows import MAX_TOKENS
from .vocabulary import SEPARATOR, SPECIAL_TOKENS

ROLES = ("text", *LABELLED, "groups")
EMPTY = "<empty>"  # a cell or a line that stands for the string of no tokens
MOST_VALUES = 100  # of a column that becomes groups without being asked to
_ADVICE = (
    "If it has no header, name its columns in order, as with --columns source,target,category, or in a study "
    'file columns = ["source", "target", "category"]. If its header has other names, say which is which, as '
    'with --columns source=input,target=output, or columns = { source = "input", target = "output" }.'
)


class Row(NamedTuple):
    source: str  # the whole text, if there is no target
    target: str | None
    groups: Labels = ()
    extras: str = ""  # its other fields, as JSON

    @property
    def text(self) -> str:
        """What a model is trained on."""
        return self.source if self.target is None else f"{self.source} {SEPARATOR} {self.target}".strip()


class _Places(NamedTuple):
    """Where a header has each thing."""

    strings: list[int]  # the text, or the source and the target
    groups: int | None
    others: list[tuple[int, str]]  # further columns, with the name that their groups would have
    extras: list[tuple[int, str]]


def wanted_of(columns: Columns) -> Wanted:
    names = columns.names
    roles = {*names} & {"text", *LABELLED}
    if ("text" in roles and len(roles) > 1) or (columns.in_order and roles not in ({"text"}, {*LABELLED})):
        raise TrainerError(
            f"columns must name a text, or else a source and a target, and names {', '.join(names)}."
        )
    labelled = [names.get(role, role) for role in LABELLED]
    headers = [[names["text"]]] if "text" in roles else [labelled] if roles else [labelled, ["text"]]
    return Wanted([list(names.values())] if columns.in_order else headers, _ADVICE, columns.in_order)


class RowReader:
    """Reads all the files of one corpus, so that what is inferred for one of them holds for all."""

    def __init__(self, columns: Columns, normalise: bool, notes: list[str], extras: bool = False) -> None:
        self.extras = EXTRAS if extras else ()
        self.columns = columns
        self.normalise = normalise
        self.notes = notes
        self._values: dict[str, dict[Any, Labels]] = defaultdict(dict)  # of each further column, as labels
        self._unread: dict[str, None] = {}
        self._extra: dict[str, list[Labels]] = defaultdict(list)  # by split, each row's labels from those

    def read(self, records: Iterable[Record], split: str, named: bool) -> tuple[list[Row], str]:
        """The rows, and the columns that they are from. Unless `named`, the records have our own names."""
        rows: list[Row] = []
        known: dict[tuple[str, ...], _Places] = {}
        extra = self._extra[split]
        empty = marked = 0
        for place, names, values in records:
            if not names:
                empty += 1
                continue
            if not (places := known.get(names)):
                places = known[names] = self._places(names, place, self.columns if named else Columns())
            cells = [values[at] for at in places.strings]
            strings = [self._text(cell, place) for cell in cells] if cells.count(None) < len(cells) else []
            if not any(strings):
                empty += 1
                continue
            bare = _without_marks(strings)
            marked += bare != strings
            groups = () if places.groups is None else labels_of(values[places.groups])
            row = _checked(bare, groups, place)
            if places.extras:
                row = _with_extras(row, {name: values[at] for at, name in places.extras}, place)
            rows.append(row)
            extra.append(self._labels(places.others, values) if places.others else ())
        if marked:
            self.notes.append(
                f"{split}: took <bos>, <eos> or <pad> off the ends of {marked:,} lines: training adds its own"
            )
        if empty:
            self.notes.append(f"{split}: skipped {empty:,} empty {'line' if empty == 1 else 'lines'}")
        return rows, "; ".join(dict.fromkeys(_in_words(names, places) for names, places in known.items()))

    def _places(self, names: tuple[str, ...], place: str, columns: Columns) -> _Places:
        def name_of(role: str) -> str:
            return columns.names.get(role, role)

        asked = {*columns.names} & {"text", *LABELLED}
        has_both = all(columns_named(names, role) for role in LABELLED)
        labelled = "text" not in asked if asked else has_both and not columns_named(names, "text")
        roles = LABELLED if labelled else ("text",)
        strings = [find_column(names, name_of(role), place, _ADVICE) for role in roles]
        if len(set(strings)) < len(strings):
            raise TrainerError(f"columns: the source and the target are both {names[strings[0]]!r}.")
        groups = None
        if "groups" in columns.names or (columns_named(names, "groups") and not columns.in_order):
            groups = find_column(names, name_of("groups"), place, "Keep one.")
        chosen = {
            find_column(names, name, place, _ADVICE): role
            for role, name in columns.names.items()
            if role not in ROLES
        }
        others = list(chosen.items())
        extras = []
        for at, name in enumerate(names):
            if at in (*strings, groups, *chosen) or name.strip() in ("", SKIPPED):
                continue
            if name.strip().lower() in self.extras and not columns.in_order:
                extras.append((at, name.strip().lower()))
            elif columns.in_order or name.strip().lower() in ROLES:
                self._unread[name.strip()] = None
            else:
                others.append((at, name.strip().lower()))
        return _Places(strings, groups, others, extras)

    def _text(self, value: Any, place: str) -> str:
        text = as_tokens(value)
        if not isinstance(text, str):
            raise TrainerError(f"{place}: expected text, and found {value!r:.60}.")
        if self.normalise:
            text = unicodedata.normalize("NFC", text)
        # The space is the only white space that is printable, so most cells need not be cut up.
        return text.strip() if text.isprintable() and "  " not in text else " ".join(text.split())

    def _labels(self, others: list[tuple[int, str]], values: list[Any]) -> Labels:
        labels: Labels = ()
        for at, name in others:
            if name in self._unread or values[at] is None:
                continue
            if not isinstance(value := as_tokens(values[at]), str | float):
                self._unread[name] = None
                continue
            known = self._values[name]
            if value not in known:
                text = " ".join(str(value).split())
                known[value] = labels_of([f"{name}={text}"]) if text else ()
                if len(known) > MOST_VALUES and name not in self.columns.names:
                    self._unread[name] = None
            labels += known[value]
        return labels

    def add_groups(self, splits: dict[str, list[Row]]) -> list[str]:
        """Give each row a group from each further column whose values repeat, and name those columns."""
        largest = max(map(len, splits.values()), default=0)
        for name, values in self._values.items():
            different = len({*values.values()} - {()})
            if not 2 <= different <= largest / 2 and name not in self.columns.names:
                self._unread[name] = None
        kept = [name for name in self._values if name not in self._unread]
        if self._unread:
            first = next(iter(self._unread))
            self.notes.append(
                f"these columns were not read: {', '.join(map(repr, self._unread))}. To make groups of one, "
                f'name it, as with --columns "kind={first}", or in a study file '
                f'columns = {{ kind = "{first}" }}'
            )
        starts = tuple(f"{name}=" for name in kept)

        @cache
        def joined(groups: Labels, extra: Labels) -> Labels:
            return labels_of([*groups, *(label for label in extra if label.startswith(starts))])

        for split, rows in splits.items() if kept else ():
            for index, (row, extra) in enumerate(zip(rows, self._extra[split], strict=True)):
                rows[index] = row._replace(groups=joined(row.groups, extra))
        return kept


def _in_words(names: tuple[str, ...], places: _Places) -> str:
    roles = LABELLED if len(places.strings) == 2 else ("text",)
    used = {role: names[at].strip() for role, at in zip(roles, places.strings, strict=True)}
    if places.groups is not None:
        used["groups"] = names[places.groups].strip()
    used |= {role: names[at].strip() for at, role in places.extras}
    shown = (repr(name) if name.lower() == role else f"{name!r} as {role}" for role, name in used.items())
    return f"the column{'s' * (len(used) > 1)} {', '.join(shown)}"


def _without_marks(strings: list[str]) -> list[str]:
    """Less <bos> at the start of a row, and <eos> and <pad> at its end."""
    if not (strings[0].startswith("<bos>") or strings[-1].endswith(("<eos>", "<pad>"))):
        return strings
    words = [string.split() for string in strings]
    if words[0][:1] == ["<bos>"]:
        del words[0][0]
    while words[-1] and words[-1][-1] in ("<eos>", "<pad>"):
        words[-1].pop()
    return [" ".join(each) for each in words]


def _checked(strings: list[str], groups: Labels, place: str) -> Row:
    target = strings[1] if len(strings) == 2 else None
    if target == "":
        raise TrainerError(
            f"{place}: the row has a source and no target. If its target is the empty string, write {EMPTY}."
        )
    row = Row("" if strings[0] == EMPTY else strings[0], "" if target == EMPTY else target, groups)
    if fault := fault_in(row.source, row.target):
        raise TrainerError(f"{place}: {fault}")
    return row


def _with_extras(row: Row, cells: dict[str, Any], place: str) -> Row:
    try:
        filled = {name: cell for name, cell in cells.items() if cell != ""}
        return row._replace(extras=packed(filled, row.source, row.target))
    except ValueError as error:
        raise TrainerError(
            f"{place}: {error} A list needs a file of JSON Lines or Parquet. If the column means something "
            'else, make groups of it, as with columns = { kind = "region" }.'
        ) from None


def fault_in(source: str, target: str | None) -> str:
    """Why no model can be trained on this row, or nothing. Its tokens have one space between them."""
    text = source if target is None else f"{source} {target}"
    if "<" in text:
        reserved = {*SPECIAL_TOKENS} if target is None else {*SPECIAL_TOKENS, SEPARATOR}
        if found := reserved.intersection(text.split()):
            return f"{min(found)} is reserved, since training adds it. Rename it."
    if len(text) >= MAX_TOKENS and (count := len(text.split()) + (target is not None)) > MAX_TOKENS:
        return f"It has {count:,} tokens, and the limit is {MAX_TOKENS:,}. Split it: nothing is truncated."
    return ""
