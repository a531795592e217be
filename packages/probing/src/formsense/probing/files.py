"""Text, JSON and delimited tables, as people and spreadsheets save them."""

import csv
import io
import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .errors import ProbingError

FORMAT_VERSION = 1
MOST_BYTES = 256 * 2**20
DELIMITERS = ",\t;|"
TITLE_LINES = 50

Row = tuple[int, list[str]]  # the line number, and the cells


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise ProbingError(f"{path} is larger than the limit of {MOST_BYTES // 2**20} MB.")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise ProbingError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise ProbingError(f"{path} is not UTF-8 text. Save it as UTF-8 (in a spreadsheet: CSV UTF-8).")
    return text


def read_json(path: Path) -> dict[str, Any]:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for name, value in pairs:
            if name in found:
                raise ProbingError(f"{path} has the key {name!r} twice.")
            found[name] = value
        return found

    try:
        data = json.loads(read_text(path), object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        raise ProbingError(f"{path}, line {error.lineno}: not valid JSON ({error.msg}).") from None
    if not isinstance(data, dict):
        raise ProbingError(f"{path} must hold a JSON object.")
    version = data.pop("format_version", FORMAT_VERSION)
    if version != FORMAT_VERSION:
        raise ProbingError(
            f"{path} has format_version {version!r}, and this formsense-probing reads {FORMAT_VERSION}. "
            "Upgrade it."
        )
    return data


def key(name: str) -> str:
    """A name or label, without the differences that typing and export bring: case, spacing, 1 as 1.0."""
    name = re.sub(r"^(\d+)\.0+$", r"\1", unicodedata.normalize("NFKC", name).casefold())
    return re.sub(r"(?<=\w)[\s_-]+", "_", name).strip("_.") or name


@dataclass(frozen=True)
class Table:
    path: Path
    delimiter: str
    header: list[str]
    rows: list[Row]

    def find(self, names: Iterable[str]) -> int | None:
        """The column with the first of these names that any column has."""
        for name in names:
            matches = [i for i, cell in enumerate(self.header) if cell == name]
            matches = matches or [i for i, cell in enumerate(self.header) if key(cell) == key(name)]
            if len(matches) > 1:
                raise ProbingError(
                    f"{self.path} has {len(matches)} columns named {name!r}. Rename all but one."
                )
            if matches:
                return matches[0]
        return None

    def need(self, name: str) -> int:
        column = self.find([name])
        if column is None:
            raise ProbingError(f"{self.path} has no column {name!r}. Its columns are {listed(self.header)}.")
        return column

    def values(self, column: int) -> list[str]:
        return list(dict.fromkeys(cells[column] for _, cells in self.rows))


def read_table(path: Path, is_header: Callable[[list[str]], bool], wanted: str) -> Table:
    """The header is the first row that `is_header` accepts, under any separator; titles are skipped."""
    text = read_text(path)
    opening = text.lstrip().split("\n", TITLE_LINES)[:TITLE_LINES]
    for offset, line in enumerate(opening, start=text[: len(text) - len(text.lstrip())].count("\n") + 1):
        for delimiter in sorted(DELIMITERS, key=line.count, reverse=True):
            cells = [cell.strip() for cell in next(csv.reader([line[:100_000]], delimiter=delimiter), [])]
            if sum(map(bool, cells)) > 1 and is_header([cell.strip('"') for cell in cells]):
                return _table(path, delimiter, split_rows(path, text, delimiter, offset))
    start = f"It starts with {opening[0][:80]!r}." if text.strip() else "It is empty."
    raise ProbingError(f"{path} has no header row with {wanted}. {start}")


def split_rows(path: Path, text: str, delimiter: str, first_line: int = 1) -> list[Row]:
    lines = io.StringIO(text).readlines()[first_line - 1 :]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows: list[Row] = []
    number = first_line
    try:
        for cells in reader:
            if reader.line_num == len(lines) and first_line + reader.line_num > number + 1:
                raise ProbingError(f"{path}, line {number}: a quotation runs on to the end of the file.")
            if any(stripped := [cell.strip() for cell in cells]):
                rows.append((number, stripped))
            number = first_line + reader.line_num
    except csv.Error as error:
        raise ProbingError(f"{path}, line {number}: {error}.") from None
    return rows


def _table(path: Path, delimiter: str, rows: list[Row]) -> Table:
    header = rows[0][1]
    while not header[-1]:
        header.pop()
    body = []
    for line, cells in rows[1:]:
        if any(cells[len(header) :]):
            raise ProbingError(
                f"{path}, line {line} has more cells than the header's {len(header)}. "
                f"A value that holds {delimiter!r} needs quotation marks."
            )
        cells = (cells + [""] * len(header))[: len(header)]
        if cells != header:  # joining files end to end repeats the header
            body.append((line, cells))
    if not body:
        raise ProbingError(f"{path} has a header but no rows.")
    return Table(path, delimiter, header, body)


def _notation(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{thousands} '’\u00a0\u202f]\d{{3}})+|\d+)"
    return re.compile(
        rf"[-+−]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d{{1,3}})?\s?%?", re.ASCII
    )


NOTATIONS = {".": _notation(".", ","), ",": _notation(",", ".")}


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in NOTATIONS.values())


def parse_numbers(path: Path, delimiter: str, cells: Sequence[tuple[int, str, str]]) -> list[float]:
    """Cells of (line, column name, text) as numbers. The file as a whole decides its decimal mark."""
    marks, doubtful = set(NOTATIONS), None
    for line, column, text in cells:
        fits = {mark for mark, pattern in NOTATIONS.items() if pattern.fullmatch(text)}
        if not fits & marks:
            problem = "has another decimal mark than the rows above" if fits else "is not a finite number"
            raise ProbingError(f"{path}, line {line}: {text!r} in column {column!r} {problem}.")
        marks &= fits
        if "," in text or ("." in text and delimiter == ";"):
            doubtful = doubtful or (line, text)
    if len(marks) > 1 and doubtful:
        raise ProbingError(
            f"{path}, line {doubtful[0]}: {doubtful[1]!r} may hold a decimal or a thousands mark. "
            "Save the file with decimal points and no thousands separators."
        )
    mark = "." if "." in marks else ","
    plain = str.maketrans({**dict.fromkeys(".,'’ \t\u00a0\u202f%"), mark: ".", "−": "-"})
    return [float(text.translate(plain)) / (100 if text.endswith("%") else 1) for _, _, text in cells]


def listed(names: Iterable[Any], most: int = 12) -> str:
    shown = [repr(name) for name in names if name != ""]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")
