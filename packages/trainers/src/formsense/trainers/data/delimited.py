"""Reads tables of text as spreadsheets save them, with a header or with columns named from outside."""

import csv
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ..errors import TrainerError
from .columns import columns_named

_SEPARATORS = (",", "\t", ";", "|")
_TOP = 50  # the lines in which the header is looked for
_USUAL_NAMES = ("id", "input", "output", "label", "sentence", "string", "source", "target", "src", "tgt")
_MOST_TITLES = 2  # above a table of one column, where a title looks like a row


class Wanted(NamedTuple):
    """What a caller needs of a table."""

    headers: Sequence[Sequence[str]]  # a line is the header if it has all the names of one of these
    advice: str
    in_order: tuple[str, ...] = ()  # the names of the columns, if there is no header


class Header(NamedTuple):
    names: tuple[str, ...]
    separator: str
    start: int  # how many lines come before the first row
    needed: int = 1  # a row with fewer cells is cut short


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), [])


def _filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def find_header(lines: list[str], path: Path, wanted: Wanted, notes: list[str]) -> Header | None:
    """The first line that has the wanted names, under any usual separator. Titles may stand above it."""
    for index, line in enumerate(lines[:_TOP]):
        for separator in _SEPARATORS:
            header = Header(tuple(_cells(line, separator)), separator, index + 1)
            for names in wanted.headers:
                if not all(columns_named(header.names, name) for name in names):
                    continue
                if len(header.names) == 1 and ".tsv" in path.name.lower():
                    header = header._replace(separator="\t")
                unasked = len(wanted.headers) > 1 or wanted.in_order
                if len(names) == 1 and unasked and _is_a_row(lines, header, names[0]):
                    return None
                _note_titles(lines[:index], header.separator, path, notes)
                return header._replace(needed=1 + max(columns_named(header.names, name)[0] for name in names))
    return None


def _is_a_row(lines: list[str], header: Header, name: str) -> bool:
    """One word, such as "text", can be a cell of any row. Then the lines around it look like it."""
    above = [_filled(_cells(line, header.separator)) for line in lines[: header.start - 1]]
    width = _filled(header.names)
    as_wide = sum(count >= width for count in above)
    set_apart = above[-1:] == [0]
    if as_wide > (_MOST_TITLES if width == 1 else 0) and not set_apart:
        return True
    own = columns_named(header.names, name)
    for line in lines[header.start : header.start + 1000]:
        cells = tuple(_cells(line, header.separator))
        pairs = enumerate(zip(cells, header.names, strict=False))
        repeated = [place for place, (cell, title) in pairs if cell == title and cell.strip()]
        if repeated and set(repeated).isdisjoint(own):
            return True
    return False


def _note_titles(lines: list[str], separator: str, path: Path, notes: list[str]) -> None:
    if titles := [line.strip() for line in lines if _filled(_cells(line, separator))]:
        shown = ", ".join(f"{title!r:.60}" for title in titles[:3]) + (" ..." if len(titles) > 3 else "")
        notes.append(f"{path.name}: passed over {len(titles)} line(s) above the table: {shown}")


def header_of(lines: list[str], path: Path, wanted: Wanted, notes: list[str]) -> Header:
    if found := find_header(lines, path, wanted, notes):
        return found
    if wanted.in_order:
        return _without_header(lines, path, wanted, notes)
    first = next((line for line in lines if line.strip()), None)
    if first is None:
        raise TrainerError(f"{path} is empty.")
    needed = ", or ".join(" and ".join(map(repr, names)) for names in wanted.headers)
    raise TrainerError(
        f"{path} has no header that names {needed}; it starts with {first[:80]!r}. {wanted.advice}"
    )


def _without_header(lines: list[str], path: Path, wanted: Wanted, notes: list[str]) -> Header:
    """The separator is the one that gives most lines a cell for each name."""
    width = len(wanted.in_order)
    sample = list(islice((line for line in lines if line.strip(" \t,;|")), _TOP))
    if not sample:
        raise TrainerError(f"{path} is empty.")
    tabbed = 2 * sum("\t" in line for line in sample) > len(sample)

    def fitting(separator: str) -> int:
        rows = (_cells(line, separator) for line in sample)
        return sum(len(row) >= width and not _filled(row[width:]) for row in rows)

    if width == 1:
        separator = "\t" if tabbed or ".tsv" in path.name.lower() else ","
    elif tabbed:
        separator = "\t"
    else:
        separator, second = sorted(_SEPARATORS, key=fitting, reverse=True)[:2]
        if 2 * fitting(second) > len(sample) and fitting(second) == fitting(separator):
            raise TrainerError(
                f"{path}: its columns could be separated by {separator!r} or by {second!r}. Give it a first "
                f"line with their names, such as {separator.join(wanted.in_order)}."
            )
    if 2 * fitting(separator) <= len(sample):
        raise TrainerError(
            f"{path}: its lines do not have the {width} columns {', '.join(wanted.in_order)}; it starts with "
            f"{sample[0][:80]!r}. Name every column, with - for one that is not to be read."
        )
    start = 0
    while width > 1 and start < min(_TOP, len(lines)) and not _filled(_cells(lines[start], separator)[1:]):
        start += 1
    _note_titles(lines[:start], separator, path, notes)
    first = tuple(_cells(lines[start], separator)) if start < len(lines) else ()
    names = {*_USUAL_NAMES, *(name.lower() for name in wanted.in_order)}
    if len(names.intersection(cell.strip().lower() for cell in first)) > 1:
        raise TrainerError(
            f"{path} starts with {lines[start][:80]!r}, which looks like a header, and not one of the "
            f"columns {', '.join(wanted.in_order)}. {wanted.advice}"
        )
    return Header(wanted.in_order, separator, start, width)


def read_rows(
    lines: list[str], header: Header, path: Path, notes: list[str]
) -> Iterator[tuple[int, list[str]]]:
    """Each line's number, and its cells at the header's width."""
    width = len(header.names)
    separator = header.separator
    lines = lines[header.start :]
    # A TSV file that no spreadsheet wrote has quotes as ordinary text, and a whole row on every line.
    whole = all(line.count(separator) == width - 1 for line in lines if line.strip())
    if separator == "\t" and whole and not all(_is_quoted_properly(line) for line in lines if '"' in line):
        rows = csv.reader(lines, delimiter=separator, quoting=csv.QUOTE_NONE)
        notes.append(f"{path.name}: quotation marks were read as part of the text")
    else:
        ended = (f"{line}\n" for line in lines)
        rows = csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=True)
    names = list(header.names)
    line = header.start + 1
    joined = []
    try:
        for row in rows:
            last = header.start + rows.line_num
            if last > line:
                if whole and width > 1 and (separator == "\t" or last > line + 1):
                    raise csv.Error("a quotation runs on into the rows below")
                joined.append(line)
            if len(row) != width and _filled(row[width:] if len(row) >= header.needed else row):
                raise csv.Error(f"{len(row)} cells in a table of {width} column(s)")
            if row != names:  # joined files repeat their header
                yield line, row[:width] + [""] * (width - len(row))
            line = last + 1
    except csv.Error as error:
        raise TrainerError(
            f"{path}, line {line}: {error}. Put double quotes around text that holds {separator!r} or a "
            "quote, and double that quote."
        ) from None
    if joined:
        notes.append(f"{path.name}: {len(joined):,} quoted rows take several lines, as at line {joined[0]}")


def _is_quoted_properly(line: str) -> bool:
    try:
        next(csv.reader([line], delimiter="\t", skipinitialspace=True, strict=True))
    except csv.Error:
        return False
    return True
