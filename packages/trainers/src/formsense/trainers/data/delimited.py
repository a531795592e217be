"""Reads CSV and TSV files as spreadsheets save them, and finds columns by name."""

import csv
import io
import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from ..errors import TrainerError

TABLES = (".csv", ".tsv")


class Delimited(NamedTuple):
    header: tuple[str, ...]
    rows: list[tuple[int, list[str]]]  # each line's number, and its cells at the header's width
    separator: str
    notes: list[str]


@lru_cache(maxsize=256)
def columns_named(names: tuple[str, ...], column: str) -> tuple[int, ...]:
    """Those spelt exactly so or, with none, those of the same words: "Good sentence" for sentence_good."""

    def words(name: str) -> list[str]:
        return sorted(re.split(r"[\s_]+", name.strip().casefold()))

    exact = tuple(i for i, name in enumerate(names) if name == column)
    return exact or tuple(i for i, name in enumerate(names) if words(name) == words(column))


def find_column(names: Sequence[str], column: str, where: object, advice: str) -> int:
    found = columns_named(tuple(names), column)
    if len(found) != 1:
        raise TrainerError(
            f"{where}: {len(found) or 'no'} columns are named {column!r}; there are "
            f"{', '.join(map(repr, names[:12]))}. {advice}"
        )
    return found[0]


def find_header(lines: list[str], path: Path, column: str) -> tuple[int, tuple[str, ...], str] | None:
    """The number, cells and separator of the first line that has `column`, under any usual separator."""
    usual = "\t" if path.suffix.lower() == ".tsv" else ","
    for number, line in enumerate(lines[:50], 1):
        for separator in (usual, ",", "\t", ";", "|"):
            header = tuple(next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), []))
            if columns_named(header, column):
                return number, header, separator
    return None


def read_delimited(text: str, path: Path, column: str, advice: str) -> Delimited:
    """Titles may precede the header."""
    lines = text.split("\n")
    if found := find_header(lines, path, column):
        number, header, separator = found
        table = Delimited(header, [], separator, [])
        _read_rows(table, lines[number:], number, path, columns_named(header, column)[0])
        return table
    first = next((line for line in lines if line.strip()), "")
    raise TrainerError(
        f"{path}: no column is named {column!r}; the file starts with {first[:80]!r}. {advice}"
    )


def _read_rows(table: Delimited, lines: list[str], skipped: int, path: Path, needed: int) -> None:
    width, separator = len(table.header), table.separator
    # A TSV file that no spreadsheet wrote has quotes as ordinary text, and a whole row on every line.
    whole = all(line.count(separator) == width - 1 for line in lines if line.strip())
    if separator == "\t" and whole and not all(_is_quoted_properly(line) for line in lines if '"' in line):
        rows = csv.reader(lines, delimiter=separator, quoting=csv.QUOTE_NONE)
        table.notes.append(f"{path.name}: quotation marks were read as part of the text")
    else:
        rows = csv.reader(
            io.StringIO("\n".join(lines)), delimiter=separator, skipinitialspace=True, strict=True
        )
    line, joined = skipped + 1, []
    try:
        for row in rows:
            if skipped + rows.line_num > line:
                if whole and width > 1 and (separator == "\t" or skipped + rows.line_num > line + 1):
                    raise csv.Error("a quotation runs on into the rows below")
                joined.append(line)
            if not any(cell.strip() for cell in row):
                table.rows.append((line, [""] * width))
            elif len(row) <= needed or any(cell.strip() for cell in row[width:]):
                raise csv.Error(f"{len(row)} cells under a header of {width}")
            elif tuple(row) != table.header:  # joined files repeat their header
                table.rows.append((line, row[:width] + [""] * (width - len(row))))
            line = skipped + rows.line_num + 1
    except csv.Error as error:
        raise TrainerError(
            f"{path}, line {line}: {error}. Put double quotes around text that holds {separator!r} or a "
            "quote, and double that quote."
        ) from None
    if joined:
        table.notes.append(
            f"{path.name}: {len(joined):,} quoted rows take several lines, as at line {joined[0]}"
        )


def _is_quoted_properly(line: str) -> bool:
    try:
        next(csv.reader([line], delimiter="\t", skipinitialspace=True, strict=True))
    except csv.Error:
        return False
    return True
