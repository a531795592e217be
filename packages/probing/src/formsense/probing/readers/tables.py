"""Delimited tables, as people and spreadsheets save them."""

import csv
import io
import re
from array import array
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..errors import ProbingError, listed
from .files import MOST_BYTES, key

DELIMITERS = ",\t;|"
TITLE_LINES = 50
_CHUNK = 1 << 20  # cells held as Python strings at a time


@dataclass(frozen=True, eq=False)
class Table:
    """`cells` (rows x columns) holds indices into `texts`, at a tenth of the memory of a string for each."""

    path: Path
    delimiter: str
    header: list[str]
    texts: NDArray[Any]
    cells: NDArray[np.int32]
    lines: NDArray[np.int32]  # each row's number in the file

    @cached_property
    def keys(self) -> list[str]:
        return list(map(key, self.header))

    def find(self, names: Iterable[str]) -> int | None:
        """The column with the first of these names that any column has. An exact spelling comes first."""
        for name in names:
            among, wanted = (self.header, name) if name in self.header else (self.keys, key(name))
            if (count := among.count(wanted)) > 1:
                raise ProbingError(f"{self.path} has {count} columns named {name!r}. Rename all but one.")
            if count:
                return among.index(wanted)
        return None

    def need(self, name: str) -> int:
        column = self.find([name])
        if column is None:
            raise ProbingError(f"{self.path} has no column {name!r}. Its columns are {listed(self.header)}.")
        return column

    def distinct(self, column: int) -> NDArray[Any]:
        """The column's texts in order of appearance. In a long file, some come more than once."""
        return self.texts[pd.unique(self.cells[:, column])]

    def rows_by_label(self, column: int) -> dict[str, NDArray[np.intp]]:
        """The rows that have each of the column's texts."""
        places, used = pd.factorize(self.cells[:, column])
        merged, labels = pd.factorize(self.texts[used].astype(object))
        codes = merged[places]
        rows = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
        return dict(zip(labels, rows, strict=True))

    def only(self, rows: Any) -> "Table":
        return replace(self, cells=self.cells[rows], lines=self.lines[rows])

    def headed(self) -> "Table":
        """With its first row as the header. Joining files end to end repeats that row."""
        header, repeats = self.texts[self.cells[0]].tolist(), np.arange(len(self.cells))
        for column, name in enumerate(header):
            repeats = repeats[self.texts[self.cells[repeats, column]] == name]
        if len(repeats) == len(self.cells):
            raise ProbingError(f"{self.path} has a header but no rows.")
        body = slice(1, None) if len(repeats) == 1 else np.delete(np.arange(len(self.cells)), repeats)
        return replace(self.only(body), header=header)


def opening_lines(text: str) -> Iterator[tuple[int, str]]:
    """The first lines that are not blank, with their numbers."""
    for found in islice(re.finditer(r"^.*\S.*$", text, re.MULTILINE), TITLE_LINES):
        yield text.count("\n", 0, found.start()) + 1, found[0]


def split_line(line: str, delimiter: str) -> list[str]:
    """The cells up to the last that is filled."""
    try:
        cells = [
            cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        ]
    except csv.Error:  # one endless cell, under the wrong separator
        return []
    while cells and not cells[-1]:
        cells.pop()
    return cells


def read_table(path: Path, text: str, is_header: Callable[[list[str]], bool], wanted: str) -> Table:
    """The header is the first row that `is_header` accepts, under any separator; titles are skipped."""
    for number, line in opening_lines(text):
        for delimiter in sorted(DELIMITERS, key=line.count, reverse=True):
            cells = split_line(line, delimiter)
            if sum(map(bool, cells)) > 1 and is_header(cells):
                return read_rows(path, text, delimiter, number, len(cells)).headed()
    start = next(
        (f"It starts with {line.strip()[:80]!r}." for _, line in opening_lines(text)), "It is empty."
    )
    raise ProbingError(f"{path} has no header row with {wanted}. {start}")


def read_rows(path: Path, text: str, delimiter: str, first_line: int, width: int) -> Table:
    """Every row that is not blank, from `first_line` on, at this width. The table has no header yet."""
    if width * text.count("\n") > MOST_BYTES:
        raise ProbingError(f"{path} has more rows by columns than the limit of {MOST_BYTES:,} cells.")
    quoting: Any = (
        csv.QUOTE_NONE if delimiter == "\t" and _quotes_are_text(text, width) else csv.QUOTE_MINIMAL
    )
    # Unlike `StringIO`, this does not take four bytes for each character.
    stream = islice(io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8"), first_line - 1, None)
    reader = csv.reader(stream, delimiter=delimiter, skipinitialspace=True, quoting=quoting)
    texts, codes, lines, pending = list[Any](), list[Any](), array("i"), list[str]()

    def store() -> None:
        found, distinct = pd.factorize(np.array(pending, dtype=object))
        codes.append((found + sum(map(len, texts))).astype(np.int32))
        texts.append(np.array([cell.strip() for cell in distinct], dtype=np.dtypes.StringDType()))
        pending.clear()

    number = first_line
    try:
        for cells in reader:
            following = first_line + reader.line_num
            if following > number + 1:
                _check_quotation(cells, delimiter, width)
            if len(cells) != width:
                if any(map(str.strip, cells[width:])):
                    raise ProbingError(
                        f"{path}, line {number} has more cells than the header's {width}. "
                        f"A value that holds {delimiter!r} needs quotation marks."
                    )
                cells = (cells + [""] * width)[:width]
            pending += cells
            lines.append(number)
            number = following
            if len(pending) >= _CHUNK:
                store()
    except csv.Error as error:
        raise ProbingError(f"{path}, line {number}: {error}.") from None
    store()
    matrix = np.concatenate(codes).reshape(-1, width)
    table = Table(path, delimiter, [], np.concatenate(texts), matrix, np.array(lines, dtype=np.int32))
    filled = (table.texts != "")[matrix].any(axis=1)
    return table if filled.all() else table.only(filled)


def _quotes_are_text(text: str, width: int) -> bool:
    """In a TSV file a lone quote is usually a token: its line is then a whole row as it stands."""
    odd = [line for line in re.findall(r'^[^"\n]*".*$', text, re.MULTILINE) if line.count('"') % 2]
    return bool(odd) and all(line.count("\t") >= width - 1 for line in odd)


def _check_quotation(cells: list[str], delimiter: str, width: int) -> None:
    """A cell of several lines is refused if one of them would be a row of its own."""
    if any(line.count(delimiter) >= width - 1 for cell in cells for line in cell.split("\n")[1:]):
        raise csv.Error("a quotation runs on into the rows below. Close it, or double the quotation mark")
