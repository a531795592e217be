"""Runs a user's generator, and turns whatever goes wrong in it into one message with its file and line."""

import inspect
import sys
import sysconfig
import traceback
import types
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sized
from contextlib import contextmanager, redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from formsense.trainers.errors import TrainerError

from .order import in_fair_order, is_endless
from .settings import GENERATOR
from .stalls import noting_stalls

T = TypeVar("T")
_MODULE = "formsense_generator"
# Libraries may be installed below the generator's folder.
_NOT_THEIRS = (str(Path(__file__).parents[2]), *(sysconfig.get_path(name) for name in ("stdlib", "purelib")))


class Malformed(Exception):
    """Says what is wrong with a row. `generated` adds where the row came from."""


def generator_file(spec: str) -> Path:
    found = GENERATOR.fullmatch(spec)
    assert found
    if not (path := Path(found["file"])).is_file():
        raise TrainerError(f"There is no generator at {path}.")
    return path


def generated(
    spec: str,
    seed: Any,
    arguments: Mapping[str, Any],
    read: Callable[[Any], T],
    needed: int,
    *,
    pairs: bool = False,
) -> Generator[T, None, None]:
    """Each row of FILE.py:FUNCTION, through `read`, and shuffled if they come to an end.

    One of `pairs` gets only the arguments that it names.
    """
    found = GENERATOR.fullmatch(spec)
    assert found
    path = generator_file(spec)
    name = found["function"] or ("pairs" if pairs else "rows")
    with _as_a_script(path) as module:
        with _users_errors(path):
            exec(compile(path.read_bytes(), str(path), "exec"), vars(module))
        function = _function(module, name, path)
        signature = inspect.signature(function)
        rng = np.random.default_rng(seed)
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
        with noting_stalls(spec, partial(_users_line, path)) as alive:
            unused = rng.bit_generator.state
            with _users_errors(path):
                rows = function(rng, **arguments)
            if not isinstance(rows, Iterable) or isinstance(rows, str | Mapping):
                raise TrainerError(
                    f"{place}: {name} returned {rows!r:.80}. It must yield its rows, one by one."
                )
            checked = _checked(iter(rows), read, path, str(place), alive)
            if isinstance(rows, Sized):
                needed = max(needed, len(rows))
            elif is_endless(function, path.parent):
                yield from checked
                return
            yield from in_fair_order(checked, needed, seed, spec, lambda: rng.bit_generator.state != unused)


def _checked(
    source: Iterator[Any], read: Callable[[Any], T], path: Path, place: str, alive: Callable[[], None]
) -> Iterator[T]:
    with _users_errors(path):
        for number, row in enumerate(source, 1):
            alive()
            try:
                checked = read(row)
            except Malformed as error:
                where = _yielded_at(source) or place
                raise TrainerError(f"{where}: row {number:,} is {row!r:.200}. {error}") from None
            yield checked


@contextmanager
def _as_a_script(path: Path) -> Iterator[types.ModuleType]:
    """It may import the files beside it. They are read afresh each time, and leave no bytecode behind."""
    module = types.ModuleType(_MODULE)
    folder = path.parent
    module.__file__ = str(path)
    before = set(sys.modules)
    bytecode = sys.dont_write_bytecode
    sys.modules[_MODULE] = module
    sys.dont_write_bytecode = True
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
        line = _users_line(path, traceback.extract_tb(cause.__traceback__))
        if isinstance(error, TrainerError) and not line:
            raise
        where = line or path
        what = str(cause)
        if isinstance(error, SyntaxError) and error.lineno:
            where = f"{error.filename}, line {error.lineno}"
            what = error.msg
        raise TrainerError(f"{where}: {type(cause).__name__}{f': {what}' if what else ''}") from None


def _users_line(path: Path, frames: Iterable[traceback.FrameSummary]) -> str:
    """The innermost of the frames that is in the generator's file or one beside it, or nothing."""
    lines = [
        f"{frame.filename}, line {frame.lineno}"
        for frame in frames
        if frame.filename == str(path)
        or (Path(frame.filename).is_relative_to(path.parent) and not frame.filename.startswith(_NOT_THEIRS))
    ]
    return lines[-1] if lines else ""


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
