"""A study that is given as a dict, with functions where a file would name them."""

import inspect
import re
import sys
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path, PurePath
from typing import Any

from formsense.trainers.errors import TrainerError
from formsense.trainers.paths import check_name
from formsense.trainers.users_code.reading import read_code, write_code

from ..sources.order import is_endless
from ..sources.users_code import PICKLED, Pickled, hash_of, is_users

_TAKE_FUNCTIONS = re.compile(
    r"(corpus|pretraining)\.(generator|transform)|tests\.[^.]+\.generator|measure\.(pairs|metrics)"
    r"|contrast\.[ab]\..+"
)
_TAKE_CLASSES = re.compile(r"(training|contrast\.[ab](\.training)?)\.model")


class Functions:
    """Pickles each into `folder` for the workers. The folder lasts for one command."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._named: dict[str, Any] = {}

    def as_in_a_file(self, value: Any, key: str = "") -> Any:
        """A copy with only what TOML has."""
        if isinstance(value, Mapping):
            return {
                str(name): self.as_in_a_file(each, f"{key}.{name}".lstrip("."))
                for name, each in value.items()
            }
        if isinstance(value, PurePath):
            return str(value)
        if hasattr(value, "tolist") and not callable(value):  # NumPy's arrays and numbers
            return value.tolist()
        if isinstance(value, list | tuple | range):
            return [self.as_in_a_file(each, key) for each in value]
        if isinstance(value, type) and _TAKE_CLASSES.fullmatch(key):
            return self._stored(value, key)
        if callable(value) and _TAKE_FUNCTIONS.fullmatch(key):
            return self._pickled(value, key)
        if inspect.isgenerator(value):
            raise TrainerError(f"{key}: give the function {value.__name__} itself, and do not call it.")
        if not isinstance(value, str | int | float | None):
            raise TrainerError(
                f"{key} = {value!r:.60}: a setting must be a string, a number, a truth value, a list or a "
                "dict. Generators, transforms, pairs and metrics may be functions, and a model a class."
            )
        return value

    def _check_free(self, file: str, key: str) -> None:
        """On macOS and Windows, the file of `Rows` would take the place of that of `rows`."""
        check_name(file)
        path = self.folder / file
        if path.exists() and file not in (each.name for each in self.folder.iterdir()):
            raise TrainerError(f"{key}: {path.stem} and another name differ only in case. Rename one.")

    def _stored(self, model: type, key: str) -> str:
        code = read_code(model)
        if self._named.setdefault(code.model, model) is not model:
            raise TrainerError(f"{key}: two of the classes are named {model.__name__}. Rename one.")
        self._check_free(code.model, key)
        write_code(code, self.folder)
        return code.model

    def _pickled(self, function: Callable[..., Any], key: str) -> str:
        import cloudpickle

        inner = function.func if isinstance(function, partial) else function
        wanted = re.sub(r"\W", "", getattr(inner, "__name__", type(inner).__name__))
        if key == "measure.metrics" and wanted == "lambda":
            raise TrainerError(
                f"{key}: the tables need a metric's name, so write it with def, and not lambda."
            )
        name = wanted
        count = 1
        while self._named.setdefault(name, function) is not function:
            count += 1
            name = f"{wanted}_{count}"
        files = [getattr(module, "__file__", None) for module in list(sys.modules.values())]
        sources = hash_of(file for file in files if isinstance(file, str) and is_users(file))
        # By value, so that the workers run it as it is now, whatever has since happened to its file.
        module = inspect.getmodule(inner)
        by_value = [module] if module and is_users(getattr(module, "__file__", None) or "") else []
        by_value = [
            each for each in by_value if each.__name__ not in cloudpickle.list_registry_pickle_by_value()
        ]
        file = inner.__code__.co_filename if inspect.isfunction(inner) else ""
        try:
            for each in by_value:
                cloudpickle.register_pickle_by_value(each)
            data = cloudpickle.dumps(Pickled(function, file, is_endless(function, is_users), sources))
        except Exception as error:
            raise TrainerError(
                f"{key}: {name} cannot be sent to another process, since it uses something that cannot be "
                f"copied ({error}). Open files and the like inside the function."
            ) from None
        finally:
            for each in by_value:
                cloudpickle.unregister_pickle_by_value(each)
        self._check_free(f"{name}{PICKLED}", key)
        (self.folder / f"{name}{PICKLED}").write_bytes(data)
        return f"{name}{PICKLED}"
