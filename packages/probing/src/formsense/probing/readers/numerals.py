"""Numbers as a table spells them: with either decimal mark, thousands separators or a percent sign."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..checks import Floats
from ..errors import ProbingError

_CHUNK = 1 << 19


def _notation(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{thousands} '’\u00a0\u202f]\d{{3}})+)"
    return re.compile(
        rf"[-+−]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d{{1,3}})?\s?%?", re.ASCII
    )


NOTATIONS = {".": _notation(".", ","), ",": _notation(",", ".")}


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in NOTATIONS.values())


def parse_numbers(texts: NDArray[Any], delimiter: str, place: Callable[[int], str]) -> Floats:
    """A file's cells as numbers. Together they decide its decimal mark. `place` words where one stands."""
    marks, numbers = set(NOTATIONS), np.empty(len(texts))
    for start in range(0, len(texts), _CHUNK):
        chunk = texts[start : start + _CHUNK].tolist()
        if fitting := {mark for mark in marks if all(map(NOTATIONS[mark].fullmatch, chunk))}:
            marks = fitting
            continue
        for at, text in enumerate(chunk, start):
            fits = {mark for mark, pattern in NOTATIONS.items() if pattern.fullmatch(text)}
            if not (marks := marks & fits):
                problem = "has another decimal mark than the rows above" if fits else "is not a finite number"
                way_on = " If it means 'not evaluated', give --skip-nan." if is_nan(text) else ""
                raise ProbingError(f"{place(at)} {problem}.{way_on}")
    if len(marks) > 1:
        for mark in ",." if delimiter == ";" else ",":
            if len(doubtful := np.flatnonzero(np.strings.find(texts, mark) >= 0)):
                raise ProbingError(
                    f"{place(int(doubtful[0]))} may hold a decimal or a thousands mark. "
                    "Save the file with decimal points and no thousands separators."
                )
    mark = "." if "." in marks else ","
    plain = str.maketrans({**dict.fromkeys(".,'’ \t\n\u00a0\u202f%"), mark: ".", "−": "-"})
    for start in range(0, len(texts), _CHUNK):
        joined = "|".join(texts[start : start + _CHUNK].tolist())
        numbers[start : start + _CHUNK] = list(map(float, joined.translate(plain).split("|")))
    numbers[np.strings.endswith(texts, "%")] /= 100
    return numbers


def is_nan(text: str) -> bool:
    return text.casefold() == "nan"
