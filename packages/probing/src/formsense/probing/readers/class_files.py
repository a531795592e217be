"""Files that say which words belong to which class."""

import re
import tomllib
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..errors import ProbingError
from . import files, tables

TOKEN_COLUMNS = ("token", "word", "tokens", "words", "item", "term", "form")
CLASS_COLUMNS = ("class", "label", "category", "classes", "group", "type")

Entry = tuple[str, str, str]  # where it stands, the class, the word


def read_classes(path: str | Path) -> dict[str, list[str]]:
    """{class: words} from a table (columns `token` and `class`), JSON, TOML, or lines of `class: words`.

    On a line, commas separate entries that have spaces. A `#` between commas or at the end is a token, and
    one that could also start a comment is refused. Two names that differ only in letter case are two classes
    if each has at least two words, and otherwise one.

    - `path`: the file.

    Returns a list of words for each class's name.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix == ".json":
        entries = _from_mapping(path, files.read_json(path))
    elif suffix == ".toml":
        try:
            entries = _from_mapping(path, tomllib.loads(files.read_text(path)))
        except tomllib.TOMLDecodeError as error:
            raise ProbingError(f"{path} is not valid TOML: {error}.") from None
    elif suffix in (".csv", ".tsv") or ":" not in files.read_text(path):
        entries = _from_table(path)
    else:
        entries = _from_lines(path)
    classes: dict[str, list[str]] = {}
    homes: dict[str, str] = {}
    for place, name, word in entries:
        if not name or not word:
            raise ProbingError(
                f"{place}: the {'token' if name else 'class'} is empty. Each entry needs both."
            )
        if word in homes:
            raise ProbingError(
                f"{place}: {word!r} is already in class {homes[word]!r}. List each token once."
            )
        homes[word] = name
        classes.setdefault(name, []).append(word)
    classes = _join_slips(classes, path)
    if len(classes) < 2:
        raise ProbingError(f"{path} must name at least 2 classes, but has {len(classes)}.")
    return classes


def _join_slips(classes: dict[str, list[str]], path: Path) -> dict[str, list[str]]:
    """`Cause` beside `cause` is a class of its own only if both have the two words that a class needs."""
    joined, spellings = dict[str, list[str]](), dict[str, str]()
    for name, words in classes.items():
        if (twin := spellings.setdefault(files.key(name), name)) != name:
            slip = min(len(words), len(joined[twin])) < 2
            outcome = "were read as one class" if slip else "were read as two classes"
            warnings.warn(f"{path}: {twin!r} and {name!r} {outcome}.", stacklevel=3)
            name = twin if slip else name
        joined.setdefault(name, []).extend(words)
    return joined


def _from_mapping(path: Path, data: dict[str, Any]) -> Iterator[Entry]:
    if len(data) == 1 and isinstance(inner := next(iter(data.values())), dict):  # as under [classes]
        data = inner
    for name, words in data.items():
        if not words or not isinstance(words, list) or not all(isinstance(word, str) for word in words):
            raise ProbingError(f'{path}: {name!r} must be a list of quoted tokens, such as ["and", "also"].')
        for word in words:
            yield f"{path}, class {name!r}", name.strip(), word.strip()


def _from_table(path: Path) -> Iterator[Entry]:
    def is_header(cells: list[str]) -> bool:
        keys = set(map(files.key, cells))
        return bool(keys.intersection(TOKEN_COLUMNS) and keys.intersection(CLASS_COLUMNS))

    wanted = (
        "the columns 'token' and 'class' (a .txt file may instead have lines like 'cause: because since')"
    )
    table = tables.read_table(path, files.read_text(path), is_header, wanted)
    word, name = table.find(TOKEN_COLUMNS), table.find(CLASS_COLUMNS)
    assert word is not None and name is not None
    for line, cells in zip(table.lines, table.texts[table.cells].tolist(), strict=True):
        yield f"{path}, line {line}", cells[name], cells[word]


def _from_lines(path: Path) -> Iterator[Entry]:
    for number, line in enumerate(files.read_text(path).split("\n"), start=1):
        line, place = line.strip(), f"{path}, line {number}"
        if not line or _is_comment(line, place):
            continue
        name, _, rest = line.partition(":")
        words = [
            word.strip() for word in (re.split("[,;]", rest) if re.search("[,;]", rest) else rest.split())
        ]
        if not any(words):
            raise ProbingError(f"{place}: expected 'class: word word ...' or a # comment, not {line[:60]!r}.")
        _refuse_doubtful_hash(line, place)
        yield from ((place, name.strip(), word) for word in words if word)


def _is_comment(line: str, place: str) -> bool:
    if not line.startswith("#"):
        return False
    name, _, words = line.partition(":")
    if words and not re.match(r"#+\s+\S", name):
        raise ProbingError(
            f"{place}: {line[:60]!r} could be a comment, or a class named {name.strip()!r}. For a comment, "
            "write '# ' and then words, as in '# old: a b'. For a class, give it a name that does not start "
            "with #."
        )
    return True


def _refuse_doubtful_hash(line: str, place: str) -> None:
    """A lone # is surely a token only if it ends its entry or the line, or if all the entries are signs."""
    name, _, words = line.partition(":")
    only_signs = not any(character.isalnum() for character in words)
    if re.search(r"\s#\s+[^\s,;]", name if only_signs else line):
        raise ProbingError(
            f"{place}: the # in {line[:60]!r} could be a token, or the start of a comment. For a token, put "
            "commas between the entries, as in 'edge: a, #, b', or use a .csv file. For a comment, move it "
            "to a line of its own that starts with '# '."
        )
