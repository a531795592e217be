"""Loads a user's function, and turns whatever goes wrong in it into one message with its file and line.

It is named as FILE.py:FUNCTION. One that was passed from Python is pickled in a temporary NAME.function.
"""

import hashlib
import inspect
import os
import pickle
import re
import sys
import sysconfig
import traceback
import types
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from formsense.trainers.errors import TrainerError
from formsense.trainers.users_code.running import MODULE_PREFIX

PICKLED = ".function"
SPEC = re.compile(r"(?P<file>.+\.(?:py|function))(?::(?P<function>\w+))?", re.IGNORECASE)
_MODULE = "formsense_generator"
# Libraries may be installed below the user's folder.
_LIBRARIES = (
    str(Path(__file__).parents[2]),
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
    "<frozen",
)
_opened: list[set[str]] = []


class Pickled(NamedTuple):
    """What only the process that defined a function can say of it, since a notebook has no file."""

    function: Callable[..., Any]
    file: str  # which cloudpickle leaves out
    is_endless: bool
    sources: str  # a hash of the user's modules that it may call


class Loaded(NamedTuple):
    function: Callable[..., Any]
    name: str
    path: Path
    code: str  # a hash that any edit changes
    is_endless: bool | None = None  # if that is known already

    @property
    def place(self) -> str:
        code = getattr(self.function, "__code__", None)
        return f"{code.co_filename}, line {code.co_firstlineno}" if code else shown(str(self.path))


def shown(spec: str) -> str:
    """For a message, in which a temporary file would mean nothing."""
    return Path(spec).stem if spec.endswith(PICKLED) else spec


def _parts(spec: str) -> re.Match[str]:
    found = SPEC.fullmatch(spec)
    assert found
    return found


def file_of(spec: str, what: str = "generator") -> Path:
    if not (path := Path(_parts(spec)["file"])).is_file():
        raise TrainerError(f"There is no {what} at {path}.")
    return path


def is_users(file: str) -> bool:
    return not file.startswith(_LIBRARIES) and not file.endswith(".pyx")


def hash_of(files: Iterable[str]) -> str:
    paths = sorted({Path(file) for file in files})
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in paths if path.is_file())).hexdigest()[:16]


@contextmanager
def loaded(spec: str, default_name: str = "", what: str = "generator") -> Iterator[Loaded]:
    """Within this, what the function prints cannot get into --json."""
    path = file_of(spec, what)
    with redirect_stdout(sys.stderr):
        if path.suffix == PICKLED:
            with users_errors(path):
                own: Pickled = pickle.loads(path.read_bytes())
            if inspect.isfunction(inner := getattr(own.function, "func", own.function)):
                inner.__code__ = inner.__code__.replace(co_filename=own.file)
            yield Loaded(own.function, path.stem, path, hash_of([str(path)]), own.is_endless)
            return
        name = _parts(spec)["function"] or default_name
        with _as_a_script(path) as module:
            with users_errors(path):
                exec(compile(path.read_bytes(), str(path), "exec"), vars(module))
            yield Loaded(_function(module, name, path), name, path, code_beside(path))


def script_folder() -> Path:
    """That of the user's file that is running, or else the working folder."""
    script = sys.modules.get(_MODULE)
    return Path(str(script.__file__)).parent if script else Path()


def code_beside(path: Path) -> str:
    """A hash of that file, and of those beside it that have been imported by now, other than models."""
    modules = [each for name, each in list(sys.modules.items()) if not name.startswith(MODULE_PREFIX)]
    files = [getattr(each, "__file__", None) for each in modules]
    is_script = path.suffix.lower() == ".py"
    return hash_of(file for file in files if is_script and isinstance(file, str) and is_beside(path, file))


@contextmanager
def data_read(path: Path) -> Iterator[set[str]]:
    """Gathers the files, other than code, that are read from its folder or the working one, or below them."""
    _listen()
    folders = tuple(f"{each.resolve()}{os.sep}" for each in (path.parent, Path()))
    opened: set[str] = set()
    _opened.append(opened)
    found: set[str] = set()
    try:
        yield found
    finally:
        _opened.pop()
    files = (
        str(Path(each).resolve()) for each in opened if Path(each).suffix not in (".py", ".pyc", PICKLED)
    )
    found.update(file for file in files if file.startswith(folders) and is_users(file))


@cache
def _listen() -> None:
    """Once, since such a hook cannot be taken away."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if (
            _opened
            and event == "open"
            and isinstance(arguments[0], str | os.PathLike)
            and arguments[1] == "r"
        ):
            _opened[-1].add(os.fsdecode(arguments[0]))

    sys.addaudithook(hook)


def is_beside(path: Path, file: str) -> bool:
    """Whether `file` is part of the user's code that was loaded from `path`."""
    if path.suffix == PICKLED:
        return is_users(file)
    return file == str(path) or (file.startswith(f"{path.parent}{os.sep}") and is_users(file))


@contextmanager
def _as_a_script(path: Path) -> Iterator[types.ModuleType]:
    """It may import the files beside it. They are read afresh each time, and leave no bytecode behind."""
    module = types.ModuleType(_MODULE)
    folder = path.parent
    module.__file__ = str(path)
    before = set(sys.modules)
    outer = sys.modules.get(_MODULE)  # a transform is at work while the generator is
    bytecode = sys.dont_write_bytecode
    sys.modules[_MODULE] = module
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(folder))
    try:
        yield module
    finally:
        sys.path.remove(str(folder))
        sys.dont_write_bytecode = bytecode
        for name in set(sys.modules) - before:
            top = name.partition(".")[0]
            if name == _MODULE or (folder / f"{top}.py").exists() or any((folder / top).glob("*.py")):
                del sys.modules[name]
        if outer:
            sys.modules[_MODULE] = outer


@contextmanager
def users_errors(path: Path, context: Callable[[], str] = str) -> Iterator[None]:
    """`context` gives a sentence to end the message with."""
    try:
        yield
    except (Exception, SystemExit) as error:
        cause = error.__cause__ if isinstance(error.__cause__, StopIteration) else error
        line = users_line(path, traceback.extract_tb(cause.__traceback__))
        if isinstance(error, TrainerError) and not line:
            raise
        where = line or shown(str(path))
        what = str(cause)
        if isinstance(error, SyntaxError) and error.lineno:
            where = f"{error.filename}, line {error.lineno}"
            what = error.msg
        fault = f"{where}: {type(cause).__name__}{f': {what}' if what else ''}"
        raise TrainerError(f"{fault.rstrip('.')}. {context()}" if context() else fault) from None


def users_line(path: Path, frames: Iterable[traceback.FrameSummary]) -> str:
    """The innermost of the frames that is in the user's code, or nothing."""
    own = [each for each in frames if is_beside(path, each.filename)]
    if not own:
        return ""
    last = own[-1]
    place = f"The function {last.name}" if last.filename.startswith("<") else last.filename
    return f"{place}, line {last.lineno}"


def _function(module: types.ModuleType, name: str, path: Path) -> Any:
    if callable(function := getattr(module, name, None)):
        return function
    own = [
        key for key, each in vars(module).items() if inspect.isfunction(each) and each.__module__ == _MODULE
    ]
    raise TrainerError(f"{path} has no function named {name}. It has: {', '.join(own) or 'none'}.")
