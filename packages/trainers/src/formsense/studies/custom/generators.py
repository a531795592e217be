"""Runs a user's generator, and turns whatever goes wrong in it into one message with its file and line."""

import inspect
import sys
import traceback
import types
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from formsense.trainers.errors import TrainerError

from .design import GENERATOR

T = TypeVar("T")
_MODULE = "formsense_generator"


class Malformed(Exception):
    """Says what is wrong with a row. `generated` adds where the row came from."""


def generated(
    spec: str, seed: Any, arguments: Mapping[str, Any], read: Callable[[Any], T], *, pairs: bool = False
) -> Generator[T, None, None]:
    """Each row of FILE.py:FUNCTION, through `read`. One of `pairs` gets only the arguments that it names."""
    found = GENERATOR.fullmatch(spec)
    assert found
    path, name = Path(found["file"]), found["function"] or ("pairs" if pairs else "rows")
    if not path.is_file():
        raise TrainerError(f"There is no generator at {path}.")
    with _as_a_script(path) as module:
        with _users_errors(path):
            exec(compile(path.read_bytes(), str(path), "exec"), vars(module))
        function = _function(module, name, path)
        signature, rng = inspect.signature(function), np.random.default_rng(seed)
        if pairs and not any(each.kind == each.VAR_KEYWORD for each in signature.parameters.values()):
            arguments = {key: value for key, value in arguments.items() if key in signature.parameters}
        place = (
            f"{path}, line {code.co_firstlineno}" if (code := getattr(function, "__code__", None)) else path
        )
        try:
            signature.bind(rng, **arguments)
        except TypeError as error:
            call = ", ".join(["rng", *(f"{key}={value!r}" for key, value in arguments.items())])
            raise TrainerError(
                f"{place}: {name} cannot be called as {name}({call}): {error}. After rng, its arguments come "
                "from [corpus.arguments]."
            ) from None
        with _users_errors(path):
            rows = function(rng, **arguments)
        if not isinstance(rows, Iterable) or isinstance(rows, str | Mapping):
            raise TrainerError(f"{place}: {name} returned {rows!r:.80}. It must yield its rows, one by one.")
        source, numbers = iter(rows), count(1)
        with _users_errors(path):
            for row, number in zip(source, numbers, strict=False):
                try:
                    checked = read(row)
                except Malformed as error:
                    where = _yielded_at(source) or place
                    raise TrainerError(f"{where}: row {number:,} is {row!r:.200}. {error}") from None
                yield checked


@contextmanager
def _as_a_script(path: Path) -> Iterator[types.ModuleType]:
    """It may import the files beside it. They are read afresh each time, and leave no bytecode behind."""
    module, folder = types.ModuleType(_MODULE), path.parent
    module.__file__, before, bytecode = str(path), set(sys.modules), sys.dont_write_bytecode
    sys.modules[_MODULE], sys.dont_write_bytecode = module, True
    sys.path.insert(0, str(folder))
    try:
        with redirect_stdout(sys.stderr):  # what it prints must not get into --json
            yield module
    finally:
        sys.path.remove(str(folder))
        sys.dont_write_bytecode = bytecode
        for name in set(sys.modules) - before:
            top = name.partition(".")[0]
            if name == _MODULE or (folder / f"{top}.py").exists() or any((folder / top).glob("*.py")):
                del sys.modules[name]


@contextmanager
def _users_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        cause = error.__cause__ if isinstance(error.__cause__, StopIteration) else error
        frames = [
            frame
            for frame in traceback.extract_tb(cause.__traceback__)
            if Path(frame.filename).is_relative_to(path.parent) and "site-packages" not in frame.filename
            if frame.filename != __file__
        ]
        if isinstance(error, TrainerError) and not frames:
            raise
        where, what = f"{frames[-1].filename}, line {frames[-1].lineno}" if frames else path, str(cause)
        if isinstance(error, SyntaxError) and error.lineno:
            where, what = f"{error.filename}, line {error.lineno}", error.msg
        raise TrainerError(f"{where}: {type(cause).__name__}{f': {what}' if what else ''}") from None


def _function(module: types.ModuleType, name: str, path: Path) -> Any:
    if callable(function := getattr(module, name, None)):
        return function
    own = [
        key for key, each in vars(module).items() if inspect.isfunction(each) and each.__module__ == _MODULE
    ]
    raise TrainerError(f"{path} has no function named {name}. It has: {', '.join(own) or 'none'}.")


def _yielded_at(source: Any) -> str:
    while inspect.isgenerator(getattr(source, "gi_yieldfrom", None)):
        source = source.gi_yieldfrom
    frame = getattr(source, "gi_frame", None)
    return f"{frame.f_code.co_filename}, line {frame.f_lineno}" if frame else ""
