"""Reads CSV and TSV files as spreadsheets save them, and finds columns by name."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path

from .errors import TrainerError

TABLES = (".csv", ".tsv")


def columns_named(names: Sequence[str], column: str) -> list[int]:
    return [i for i, name in enumerate(names) if name.strip().lower() == column.strip().lower()]


def read_delimited(text: str, path: Path, column: str, advice: str) -> tuple[list[str], list[list[str]]]:
    """The header, and the rows at its width. `advice` ends the message if no line names `column`.

    The header is the first line that has the column, under any usual separator. Titles may precede it.
    """
    lines = text.split("\n")
    usual = "\t" if path.suffix.lower() == ".tsv" else ","
    for number, line in enumerate(lines[:50], 1):
        for separator in (usual, ",", "\t", ";", "|"):
            header = next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), [])
            if found := columns_named(header, column):
                return header, _read_rows(lines[number:], number, header, separator, path, found[0])
    first = next((line for line in lines if line.strip()), "")
    raise TrainerError(
        f"{path}: no column is named {column!r}; the file starts with {first[:80]!r}. {advice}"
    )


def _read_rows(
    lines: list[str], skipped: int, header: list[str], separator: str, path: Path, needed: int
) -> list[list[str]]:
    found, width = [], len(header)
    rows = csv.reader(io.StringIO("\n".join(lines)), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for row in rows:
            if not any(cell.strip() for cell in row):
                found.append([""] * width)
            elif len(row) <= needed or any(cell.strip() for cell in row[width:]):
                raise csv.Error(f"{len(row)} cells under a header of {width}")
            elif row != header:  # joined files repeat their header
                found.append(row[:width] + [""] * (width - len(row)))
    except csv.Error as error:
        raise TrainerError(
            f"{path}, line {skipped + rows.line_num}: {error}. Put double quotes around text that holds "
            f"{separator!r} or a quote."
        ) from None
    return found
