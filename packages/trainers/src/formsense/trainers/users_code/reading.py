"""What `model = "mine.py:Net"`, or a class, stands for: some files, and a digest that any edit changes."""

import ast
import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any, NamedTuple

from ..errors import TrainerError
from ..files import digest, fingerprint, write_atomic
from .classes import class_digest, pickled

PICKLED = ".class"  # a file with a class's digest on its first line, and then its pickle
_NAMED = re.compile(r"(?P<source>.+\.py):(?P<name>\w+)|(?P<pickle>.+\.class)", re.IGNORECASE)


class Code(NamedTuple):
    model: str  # without a folder, as in "mine.py:Net" or "Net.class"
    files: dict[str, bytes]  # by their paths from the first one's folder
    digest: str
    folder: Path  # where they were read, which is never stored


def is_users_model(model: Any) -> bool:
    return isinstance(model, type) or bool(_NAMED.fullmatch(str(model)))


def without_folder(model: str | Path) -> str:
    file, colon, name = _parts(model)
    return f"{PureWindowsPath(file).name}{colon}{name}"  # which splits at either kind of slash


def _parts(model: str | Path) -> tuple[str, str, str]:
    found = _NAMED.fullmatch(str(model))
    if not found:
        raise TrainerError(f"model: {str(model)!r} names no class. Write it as FILE.py:CLASS.")
    return (found["source"], ":", found["name"]) if found["source"] else (found["pickle"], "", "")


def located(model: Any, beside: Path = Path()) -> Any:
    """A user's model named so that any process finds it. Any other model is left as it is."""
    if isinstance(model, type) or not is_users_model(model):
        return model
    return str((beside / Path(model).expanduser()).absolute())


def naming_code(training: Mapping[str, Any], beside: Path = Path()) -> dict[str, Any]:
    """To lay over stored settings, which do not say where a user's code is. For any other model, nothing."""
    model = training.get("model")
    return {"model": located(model, beside)} if is_users_model(model) else {}


def read_code(model: str | Path | type, expected: str | None = None) -> Code:
    """Nothing is run. Code that has another digest than the `expected` one is refused."""
    code = _of_class(model) if isinstance(model, type) else _of_file(located(model))
    if expected and code.digest != expected:
        raise TrainerError(
            f"model: {code.model} is not the code that these settings were made with. It, or something that "
            "it uses, has been edited."
        )
    return code


def write_code(code: Code, folder: Path) -> None:
    for name, content in code.files.items():
        write_atomic(folder / name, content)


def _of_class(kind: type) -> Code:
    name = f"{kind.__name__}{PICKLED}"
    content = pickled(kind)
    own = class_digest(kind)
    return Code(name, {name: own.encode() + b"\n" + content}, own, Path())


def _of_file(model: str) -> Code:
    path = Path(_parts(model)[0])
    if not path.is_file():
        raise TrainerError(f"model: there is no file {path}.")
    if path.suffix.lower() == PICKLED:
        content = path.read_bytes()
        own = content.partition(b"\n")[0].decode(errors="replace")
        if not re.fullmatch(r"[0-9a-f]{16}", own):
            raise TrainerError(f"model: {path} is not a class that formsense stored.")
        return Code(path.name, {path.name: content}, own, path.parent)
    files: dict[str, bytes] = {}
    waiting = [path.name]
    while waiting:
        name = waiting.pop()
        if name not in files and (path.parent / name).is_file():
            files[name] = (path.parent / name).read_bytes()
            waiting += _may_import(path.parent, name, files[name])
    # A checkout on Windows may change the ends of lines, and nothing else.
    digests = {name: digest(content.replace(b"\r\n", b"\n")) for name, content in files.items()}
    return Code(without_folder(model), files, fingerprint(digests), path.parent)


def _may_import(folder: Path, name: str, source: bytes) -> Iterator[str]:
    """The files that its import statements would read, if they were in `folder`."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError) as error:
        line = f", line {error.lineno}" if getattr(error, "lineno", None) else ""  # type: ignore[union-attr]
        raise TrainerError(f"model: {folder / name}{line}: {getattr(error, 'msg', error)}.") from None
    for module in _imported(tree, PurePosixPath(name).parts):
        if module[0] not in sys.stdlib_module_names:
            for depth in range(1, len(module) + 1):
                stem = "/".join(module[:depth])
                yield from (f"{stem}.py", f"{stem}/__init__.py")


def _imported(tree: ast.AST, place: tuple[str, ...]) -> Iterator[list[str]]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (each.name.split(".") for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = place[: -node.level] if node.level else ()
            module = node.module.split(".") if node.module else []
            yield from ([*package, *module, each.name] for each in node.names)
