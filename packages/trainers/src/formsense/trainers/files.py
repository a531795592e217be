"""Writing files so that a crash never leaves half of one, and reading them back."""

import csv
import hashlib
import io
import json
import logging
import os
import re
import sys
import time
import tomllib
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from .errors import Busy, Damaged, TrainerError
from .paths import length_advice

FORMAT_VERSION = 1
DOTTED = re.compile(r"\s*\+?[1-9][0-9]{0,2}\.000\s*")
# A spreadsheet runs a cell that starts with one of these. The apostrophe is our own escape.
_NEEDS_ESCAPE = frozenset("=+-@\t\r'")
_PAUSES = (0.01, 0.04, 0.15, 0.3, 0.5, 1.0)  # seconds
log = logging.getLogger(__package__)


def patiently(change: Callable[..., object], *arguments: object, **options: object) -> None:
    """Windows will not move or delete a file while a virus scanner or a sync client has it open."""
    for pause in _PAUSES:
        try:
            change(*arguments, **options)
            return
        except PermissionError:
            time.sleep(pause)
    change(*arguments, **options)


def write_atomic(path: Path, data: bytes | str) -> None:
    partial = path.with_name(f".{uuid.uuid4().hex[:12]}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            file.write(data.encode() if isinstance(data, str) else data)
            file.flush()
            os.fsync(file.fileno())
        patiently(partial.replace, path)
    except OSError as error:
        if isinstance(error, PermissionError) and error.filename2:
            advice = "If a spreadsheet or another program has it open, close it."
        else:
            advice = length_advice(max(len(str(each.absolute())) for each in (path, partial)))
        raise TrainerError(
            f"Could not write {path}: {error.strerror}. What was saved before is whole. {advice}".rstrip()
        ) from error
    finally:
        with suppress(OSError):
            partial.unlink()


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    write_atomic(path, json.dumps({"format_version": FORMAT_VERSION, **content}, indent=2) + "\n")


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise TrainerError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise TrainerError(f"Cannot read {path}: {error.strerror}.") from None


def check_version(content: Any, path: Path, newest: int = FORMAT_VERSION) -> dict[str, Any]:
    version = content.get("format_version") if isinstance(content, dict) else None
    if not isinstance(version, int):
        raise Damaged(f"{path} has no format_version, so formsense did not write it.")
    if version > newest:
        raise TrainerError(
            f"{path} has format_version {version}, and this release reads up to {newest}. "
            "Upgrade formsense-trainers."
        )
    return content


def read_json(path: Path, *keys: str, newest: int = FORMAT_VERSION) -> dict[str, Any]:
    """A file of our own, which must have these keys."""
    try:
        content = check_version(json.loads(path.read_text(encoding="utf-8-sig")), path, newest)
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise Damaged(f"{path} is not valid JSON: {error}.") from None
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError) as error:
        raise Damaged(f"Cannot read {path}: {error.strerror}.") from None
    if missing := [key for key in keys if key not in content]:
        raise Damaged(f"{path} has no {missing[0]!r}, so it is not as formsense wrote it.")
    return content


def read_if_whole(path: Path, *keys: str, newest: int = FORMAT_VERSION) -> dict[str, Any] | None:
    """For a file that can be made again."""
    try:
        return read_json(path, *keys, newest=newest)
    except Damaged:
        return None


class Dotted(float):
    """A number typed like 100.000, which is a hundred to some people and 100,000 to others."""


def parse_toml(text: str) -> dict[str, Any]:
    return tomllib.loads(
        text, parse_float=lambda typed: (Dotted if DOTTED.fullmatch(typed) else float)(typed)
    )


def read_toml(path: Path) -> dict[str, Any]:
    try:
        settings = parse_toml(read_text(path))
    except tomllib.TOMLDecodeError as error:
        slashes = " Write a path with / in place of \\." if re.search("hex|Unescaped", str(error)) else ""
        raise TrainerError(f"{path} is not valid TOML: {error}.{slashes}") from None
    except RecursionError:
        raise TrainerError(f"{path} is nested too deeply to be a settings file.") from None
    if not settings:
        raise TrainerError(f"{path} holds no settings.")
    return settings


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    write_atomic(path, csv_text(columns, rows))


def write_users_table(path: Path, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """For a table that people open and annotate. One that is not as it was written is kept beside it."""
    new = csv_text(columns, rows).encode()
    record = path.with_name(f".{path.name}.written")
    ours = [digest(new)]
    if path.exists() and (old := path.read_bytes()) != new:
        if record.exists() and digest(old) in record.read_text("ascii", "replace").split():
            ours.append(digest(old))  # in case the new one is never written
        else:
            copies = (path.with_name(f"{path.stem}.kept-{number}{path.suffix}") for number in count(1))
            copy = next(each for each in copies if not each.exists() or each.read_bytes() == old)
            write_atomic(copy, old)
            log.warning("Note: %s may have changes of yours, so it is kept as %s.", path, copy.name)
    write_atomic(record, "\n".join(ours))
    write_atomic(path, new)


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def csv_text(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """A CSV file in which text stays text when a spreadsheet opens it."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerows(
        [f"'{cell}" if isinstance(cell, str) and cell[:1] in _NEEDS_ESCAPE else cell for cell in row]
        for row in (columns, *rows)
    )
    return buffer.getvalue()


def read_table(path: Path) -> list[dict[str, str]]:
    rows = csv.DictReader(io.StringIO(read_text(path)))
    return [{column: cell.removeprefix("'") for column, cell in row.items()} for row in rows]


def fingerprint(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def refuse_to_replace(folder: Path, kind: str, patterns: Iterable[str]) -> None:
    """For a folder that is not yet ours. Call it before taking the lock, which leaves a file."""
    if folder.exists() and not folder.is_dir():
        raise TrainerError(f"{folder} is a file, and a {kind} needs a folder. Choose another.")
    for pattern in (*patterns, ".lock", ".worker.lock"):
        for path in sorted(folder.glob(pattern)):
            if any(path.iterdir()) if path.is_dir() else path.stat().st_size or "." not in path.name:
                raise TrainerError(
                    f"{folder} is not a {kind} folder, and its {path.name} would be lost. Choose another."
                )


def is_locked(path: Path) -> bool:
    """Whether a process holds this lock. It writes nothing, and so works in a read-only folder."""
    if not path.exists():
        return False
    try:
        if sys.platform == "win32":
            with FileLock(path, blocking=False):
                return False
        import fcntl

        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError | Timeout)
    return False


@contextmanager
def locked(folder: Path, name: str = ".lock", *, wait: bool = True) -> Iterator[None]:
    """Hold a lock that the operating system releases if this process dies."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / name)
    try:
        lock.acquire(blocking=wait)
    except Timeout:
        raise Busy(f"Another process is at work in {folder}. Wait for it to end.") from None
    try:
        yield
    finally:
        lock.release()
