"""Runs a user's code as it was when it was read, and turns what goes wrong in it into one message."""

import pickle
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from functools import cache
from importlib.abc import SourceLoader
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from ..errors import TrainerError, is_out_of_memory
from .classes import is_library
from .reading import PICKLED, Code

# For each digest, the modules that its file has imported from beside it.
_beside: dict[str, dict[str, ModuleType]] = {}
MODULE_PREFIX = "formsense_model_"  # of the name under which a user's file stays loaded
_being_loaded: set[str] = set()


class _Importer(SourceLoader):
    """Imports from the bytes that the digest was taken of, and so from no edited file or stale bytecode."""

    def __init__(self, code: Code) -> None:
        self.code = code

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        stem = name.replace(".", "/")
        if file := self._file(name):
            inside: list[str] | None = [] if file.endswith("/__init__.py") else None
            return spec_from_file_location(name, loader=self, submodule_search_locations=inside)
        is_folder = any(file.startswith(f"{stem}/") for file in self.code.files)
        return ModuleSpec(name, None, is_package=True) if is_folder else None

    def _file(self, name: str) -> str | None:
        if name == _main_module(self.code):
            return next(iter(self.code.files))
        stem = name.replace(".", "/")
        return next((file for file in (f"{stem}/__init__.py", f"{stem}.py") if file in self.code.files), None)

    def get_filename(self, fullname: str) -> str:
        return str(self.code.folder / str(self._file(fullname)))

    def get_data(self, path: str) -> bytes:
        return self.code.files[Path(path).relative_to(self.code.folder).as_posix()]


def _main_module(code: Code) -> str:
    return f"{MODULE_PREFIX}{code.digest}"


@cache
def _module_names(files: tuple[str, ...]) -> set[str]:
    """Those of the files, and of the packages that they are in."""
    paths = [file.removesuffix(".py").split("/") for file in files]
    return {".".join(path[:depth]) for path in paths for depth in range(1, len(path) + 1)}


def _take_modules(names: set[str]) -> dict[str, ModuleType]:
    return {name: sys.modules.pop(name) for name in names if name in sys.modules}


@contextmanager
def _own_imports(code: Code) -> Iterator[None]:
    """The files beside it stand in for any modules of their names that the process has, and then leave."""
    if len(code.files) == 1:
        yield
        return
    names = _module_names(tuple(code.files))
    importer = _Importer(code)
    others = _take_modules(names)
    sys.modules.update(_beside.get(code.digest, {}))
    sys.meta_path.insert(0, importer)
    try:
        yield
    finally:
        sys.meta_path.remove(importer)
        _beside[code.digest] = _take_modules(names)
        sys.modules.update(others)


@contextmanager
def running(code: Code, doing: str) -> Iterator[None]:
    """For each call of the user's code. What it prints cannot get into --json."""
    try:
        with _own_imports(code), redirect_stdout(sys.stderr):
            yield
    except (Exception, SystemExit) as error:
        if isinstance(error, TrainerError) or is_out_of_memory(error):
            raise
        reason = " ".join(f"{type(error).__name__}: {error}".split()).rstrip(".:")
        raise TrainerError(f"model: {code.model} failed {doing}{_place(error)}: {reason}.") from error


def _place(error: BaseException) -> str:
    """The innermost of its frames that is in the user's code."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [each for each in frames if not is_library(each.filename)]
    if not own:
        return ""
    file = own[-1].name if own[-1].filename.startswith("<") else Path(own[-1].filename).name
    return f" ({file}, line {own[-1].lineno})"


def load_class(code: Code) -> Any:
    file, _, name = code.model.partition(":")
    with running(code, "to load"):
        if file.lower().endswith(PICKLED):
            return pickle.loads(code.files[file].partition(b"\n")[2])
        module = _run_file(code)
    if not hasattr(module, name):
        own = [key for key, each in vars(module).items() if isinstance(each, type)]
        raise TrainerError(f"model: {file} has no class named {name}. It has: {', '.join(own) or 'none'}.")
    return getattr(module, name)


def _run_file(code: Code) -> ModuleType:
    """Once in a process."""
    name = _main_module(code)
    if name in _being_loaded:
        raise TrainerError(
            f"model: loading {code.model} starts to train it again. In that file, put the lines that train "
            'under `if __name__ == "__main__":`.'
        )
    if name not in sys.modules:
        spec: Any = _Importer(code).find_spec(name)
        sys.modules[name] = module_from_spec(spec)  # where dataclasses look for it
        _being_loaded.add(name)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
        finally:
            _being_loaded.remove(name)
    return sys.modules[name]
