"""Files of lines, which have no header: sentences, `IN: … OUT: …`, two sides of a tab, and parallel files."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ..errors import TrainerError
from .delimited import Wanted, find_header, header_of
from .records import Record, delimited_records, read_lines

LABELLED = ("source", "target")
_TEXT = ("text",)
_IN_OUT = re.compile(r"\s*IN:(.*?)(?<=\s)OUT:(.*)")
_AS_TEXT = 'To read each line as one sentence, give --columns text, or columns = ["text"] in a study file.'
_MOST_LABELS = 10


def line_records(path: Path, wanted: Wanted, notes: list[str]) -> tuple[Iterator[Record], str]:
    """The rows, and in words how the lines were read, which is empty if they are a table with names."""
    lines = read_lines(path)
    if wanted.in_order == _TEXT:
        return _sentences(lines, path), "a sentence a line"
    if any(_IN_OUT.fullmatch(line) for line in lines[:50]):
        return _in_out(lines, path), "lines of the form IN: source OUT: target"
    tabs = Counter(_inner_tabs(line) for line in lines if line.strip())
    usual, count = tabs.most_common(1)[0] if tabs else (0, 0)
    if not wanted.in_order and (not usual or 2 * count <= tabs.total()):
        # Only a header of several names can be told from a sentence.
        sure = wanted._replace(headers=[names for names in wanted.headers if len(names) > 1])
        if header := find_header(lines, path, sure, notes):
            return delimited_records(lines, header, path, notes), ""
        _check_not_a_table(lines, path, wanted.advice)
        if tabbed := tabs.total() - tabs[0]:
            notes.append(f"{path.name}: {tabbed:,} lines have a tab, which was read as a space")
        return _sentences(lines, path), "a sentence a line"
    wanted = wanted._replace(advice=f"{wanted.advice} {_AS_TEXT}")
    if wanted.in_order or usual > 1 or find_header(lines, path, wanted, []):
        return delimited_records(lines, header_of(lines, path, wanted, notes), path, notes), ""
    header = header_of(lines, path, wanted._replace(in_order=LABELLED), notes)
    _check_orientation([line for line in lines[header.start :][:1000] if "\t" in line], path, wanted.advice)
    return delimited_records(lines, header, path, notes), "the source before the tab and the target after it"


def _inner_tabs(line: str) -> int:
    return line.rstrip().count("\t")


def _check_not_a_table(lines: list[str], path: Path, advice: str) -> None:
    """A comma in a sentence has a space after it, and one between columns seldom has."""
    sample = [line for line in lines[:1000] if line.strip()]
    for separator in ",;":
        if len(sample) > 2 and all(
            line.count(separator) == 1 and f"{separator} " not in line for line in sample
        ):
            raise TrainerError(
                f"{path} has one {separator!r} in every line, so it may be a table of two columns: it starts "
                f"with {sample[0][:80]!r}. {advice} {_AS_TEXT}"
            )


def _sentences(lines: list[str], path: Path) -> Iterator[Record]:
    return (Record(f"{path}, line {number}", _TEXT, [line]) for number, line in enumerate(lines, 1))


def _in_out(lines: list[str], path: Path) -> Iterator[Record]:
    for number, line in enumerate(lines, 1):
        place = f"{path}, line {number}"
        if found := _IN_OUT.fullmatch(line):
            yield Record(place, LABELLED, list(found.groups()))
        elif line.strip():
            raise TrainerError(f"{place}: {line[:80]!r} is not IN: … OUT: …, as other lines are. {_AS_TEXT}")
        else:
            yield Record(place, (), [])


def _check_orientation(lines: list[str], path: Path, advice: str) -> None:
    """Refuses what is more likely a column of numbers, or a label before its sentence."""
    firsts, seconds = zip(*([cell.strip() for cell in line.split("\t")[:2]] for line in lines), strict=True)
    doubt = ""
    if len(lines) > 2 and list(firsts) in ([str(n + start) for n in range(len(lines))] for start in (0, 1)):
        doubt = "its first column numbers the lines"
    elif len(set(firsts)) <= _MOST_LABELS and len(set(seconds)) > 2 * len(set(firsts)):
        doubt = "its first column has so few values that it may be the target"
    if doubt:
        raise TrainerError(f"{path} has two columns, and {doubt}: it starts with {lines[0][:80]!r}. {advice}")


def parallel_records(sources: Path, targets: Path) -> Iterator[Record]:
    """Line n of one file goes with line n of the other."""
    first = read_lines(sources)
    second = read_lines(targets)
    # Empty lines at the end of the longer file pair with nothing, and shift nothing.
    for longer, shorter in ((first, second), (second, first)):
        while len(longer) > len(shorter) and not longer[-1].strip():
            longer.pop()
    if len(first) != len(second):
        raise TrainerError(
            f"{sources} has {len(first):,} lines and {targets.name} has {len(second):,}. Parallel files need "
            "equally many, since line n of one goes with line n of the other."
        )
    for number, pair in enumerate(zip(first, second, strict=True), 1):
        yield Record(f"{sources} and {targets.name}, line {number}", LABELLED, list(pair))
