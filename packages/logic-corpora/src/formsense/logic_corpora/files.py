"""Reads users' text files, and waits for a file that is in use."""

import time
from collections.abc import Callable
from pathlib import Path

from .errors import LogicError

_PAUSES = (0.01, 0.04, 0.15, 0.3, 0.5, 1.0)  # seconds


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


def patiently(change: Callable[..., object], *arguments: object) -> None:
    """Windows will not move or delete a file while a virus scanner or a sync client has it open."""
    for pause in _PAUSES:
        try:
            change(*arguments)
            return
        except PermissionError:
            time.sleep(pause)
    change(*arguments)
