"""A class that was passed from Python. It may have no file, as in a notebook, so it is taken from memory."""

import dis
import io
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from ..errors import TrainerError
from ..files import digest, fingerprint

_LIBRARIES = (str(Path(__file__).parents[2]), sysconfig.get_path("stdlib"))
_INSTALLED = {"site-packages", "dist-packages"}
_READS_A_GLOBAL = ("LOAD_GLOBAL", "LOAD_NAME")
# What Python keeps in a class for itself. Some of it comes and goes as the class is used.
_BOOKKEEPING = {
    *("__module__", "__dict__", "__weakref__", "__doc__", "__slotnames__", "__firstlineno__", "_abc_impl"),
    *("__annotations__", "__annotate_func__", "__annotations_cache__", "__dataclass_fields__"),
}


def is_library(file: str) -> bool:
    return file.startswith((*_LIBRARIES, "<frozen")) or not _INSTALLED.isdisjoint(Path(file).parts)


def _is_users(module: Any) -> bool:
    """What a notebook defines belongs to `__main__`, and what `exec` defines may belong to no module."""
    if not isinstance(module, ModuleType) or module.__name__ == "__main__":
        return True
    file = vars(module).get("__file__")
    return (
        isinstance(file, str) and Path(file).is_absolute() and file.endswith(".py") and not is_library(file)
    )


def _contents(module: ModuleType) -> dict[str, Any]:
    return {name: value for name, value in vars(module).items() if not name.startswith("__")}


def pickled(kind: type) -> bytes:
    """With all that it uses of the user's own code, and without the paths of that code's files."""
    import cloudpickle
    from cloudpickle.cloudpickle import dynamic_subimport

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, value: Any) -> Any:
            if isinstance(value, ModuleType) and _is_users(value):
                return dynamic_subimport, (value.__name__, _contents(value))
            reduced = super().reducer_override(value)
            if reduced is NotImplemented or len(reduced) == 2:
                return reduced
            make, arguments, *rest = reduced
            if isinstance(value, FunctionType):
                code, names, *others = arguments
                names.pop("__file__", None)
                names.pop("__path__", None)
                arguments = _without_file(code), names, *others
            else:  # with its tracking id, loading would overwrite the user's class and not copy it
                arguments = *arguments[:-2], None, arguments[-1]
            return make, arguments, *rest

    registered = cloudpickle.list_registry_pickle_by_value()
    modules = [
        module
        for name, module in list(sys.modules.items())
        if isinstance(module, ModuleType) and module.__name__ == name and name not in registered
        if _is_users(module)
    ]
    buffer = io.BytesIO()
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        Pickler(buffer).dump(kind)
    except Exception as error:  # each object fails in its own way
        raise TrainerError(
            f"model: {kind.__name__} cannot be stored, since it uses something that cannot be copied "
            f"({error}). Open files and the like inside the class."
        ) from None
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
    return buffer.getvalue()


def _without_file(code: CodeType) -> CodeType:
    constants = tuple(_without_file(each) if isinstance(each, CodeType) else each for each in code.co_consts)
    return code.replace(co_filename="<dynamic-code>", co_consts=constants)


def class_digest(kind: type) -> str:
    """Of what it does. Its pickle would not serve, since that differs from one process to the next."""
    return fingerprint(_described(kind, {}))


def _described(value: Any, seen: dict[int, Any]) -> Any:
    """As JSON. `seen` holds the classes, functions and objects so far, which may refer to each other."""
    if value is None or value is ... or isinstance(value, bool | int | float | complex | str | bytes):
        return repr(value)
    if isinstance(value, ModuleType) and not _is_users(value):
        return value.__name__
    if isinstance(value, type | FunctionType) and not _is_users(sys.modules.get(value.__module__)):
        inner = getattr(value, "__wrapped__", None)
        return [value.__module__, value.__qualname__, _described(inner, seen)]
    if isinstance(value, set | frozenset):
        return sorted(fingerprint(_described(each, dict(seen))) for each in value)
    if isinstance(value, tuple):
        return [_described(each, seen) for each in value]
    if id(value) in seen:
        return list(seen).index(id(value))
    seen[id(value)] = value
    return [type(value).__name__, *(_described(part, seen) for part in _parts(value))]


def _parts(value: Any) -> list[Any]:
    if isinstance(value, ModuleType):
        return [_contents(value)]
    if isinstance(value, type):
        own = sorted(name for name in vars(value) if name not in _BOOKKEEPING)
        return [value.__name__, value.__bases__, *((name, vars(value)[name]) for name in own)]
    if isinstance(value, FunctionType):
        used = {name: value.__globals__[name] for name in _names(value.__code__) if name in value.__globals__}
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        return [value.__code__, value.__defaults__, value.__kwdefaults__, used, cells]
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names, value.co_varnames, value.co_argcount]
    if isinstance(value, staticmethod | classmethod):
        return [value.__func__]
    if isinstance(value, property):
        return [value.fget, value.fset]
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, list):
        return value
    if hasattr(value, "tolist"):  # a tensor's pickle has its address in memory
        return [str(getattr(value, "dtype", "")), digest(repr(value.tolist()).encode())]
    return _reduced(value)


def _names(code: CodeType) -> Iterator[str]:
    """The global names that it reads, its inner functions included."""
    yield from (each.argval for each in dis.get_instructions(code) if each.opname in _READS_A_GLOBAL)
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield from _names(each)


def _reduced(value: Any) -> list[Any]:
    """What any other object is made from."""
    try:
        reduced = value.__reduce_ex__(4)
    except TypeError:  # a descriptor or the like, which only cloudpickle knows how to copy
        return [getattr(value, "__name__", None), getattr(value, "__dict__", None)]
    if isinstance(reduced, str):
        return [reduced, getattr(value, "__wrapped__", None)]
    return [list(each) if isinstance(each, Iterator) else each for each in reduced]
