"""What the commands share: whole-number flags, the log, and one line for a mistake."""

import atexit
import gc
import io
import logging
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from .devices import DEVICES
from .errors import OUT_OF_MEMORY, TrainerError, is_out_of_memory

Device = Annotated[
    str,
    typer.Option(
        metavar="|".join(DEVICES),
        help="Where models run. auto takes an NVIDIA GPU if one works. mps is an Apple GPU.",
    ),
]
Validation = Annotated[Path | None, typer.Option(help="A file of validation rows, for a corpus of your own.")]
Test = Annotated[Path | None, typer.Option(help="A file of test rows, for a corpus of your own.")]
ColumnNames = Annotated[
    str | None,
    typer.Option(
        help="Without a header, each column's name: source,target,category. With a header that has other "
        "names, which is which: source=input,target=output."
    ),
]
Tokens = Annotated[
    str | None,
    typer.Option(metavar="words|characters", help="What a token is. Default: whatever spaces separate."),
]


def whole_option(meaning: str, least: int = 1) -> Any:
    def parse(typed: object) -> int:  # left alone, typer reads 100.000 as 100
        digits = re.fullmatch(r"\s*\+?([0-9]+(?:_[0-9]+)*)(\.00?)?\s*", str(typed))
        if not digits or int(digits[1]) < least:
            raise typer.BadParameter(f"write a whole number from {least} up, in plain digits, not {typed}")
        return int(digits[1])

    return typer.Option(parser=parse, metavar="N", help=meaning)


def show_log() -> None:
    logger = logging.getLogger("formsense")
    logger.addHandler(logging.StreamHandler())
    logger.setLevel(logging.INFO)
    logger.propagate = False


@contextmanager
def exit_on_mistake() -> Iterator[None]:
    """End a command with one message and exit code 2 in place of a traceback."""
    atexit.register(gc.freeze)  # or Python spends a second on collecting torch's objects as it exits
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a terminal that has only ASCII
    try:
        yield
    except Exception as error:
        if isinstance(error, TrainerError | OSError):
            print(f"Error: {error}", file=sys.stderr)
        elif is_out_of_memory(error):
            print(f"Error: {OUT_OF_MEMORY}", file=sys.stderr)
        else:
            raise
        raise SystemExit(2) from None
