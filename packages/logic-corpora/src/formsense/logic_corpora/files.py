"""Reads users' text files."""

from pathlib import Path

from .errors import LogicError


def read_text(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise LogicError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:  # UTF-16 without a byte-order mark decodes, to nonsense
        raise LogicError(f"{path} is not UTF-8 text. Save it as UTF-8.")
    return text


def read_sentences(path: Path) -> dict[int, str]:
    """The lines that are not blank, by line number."""
    lines = (line.strip() for line in read_text(path).split("\n"))
    sentences = {number: line for number, line in enumerate(lines, start=1) if line}
    if not sentences:
        raise LogicError(f"{path} holds no sentences. Write one on each line.")
    return sentences
