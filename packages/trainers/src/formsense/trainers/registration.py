"""Registers our models with `transformers` as soon as it is imported, whichever import comes first."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

_MODELS = f"{__package__}.models"


class _AfterTransformers:
    """An import hook. Registering eagerly would cost every command several seconds of importing torch."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == "transformers" else None
        if spec is None or spec.loader is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_register(module: ModuleType) -> None:
            execute(module)
            import_module(_MODELS)

        spec.loader.exec_module = execute_and_register  # type: ignore[method-assign]
        return spec


def register_with_transformers() -> None:
    if "transformers" in sys.modules:
        import_module(_MODELS)
    else:
        sys.meta_path.insert(0, _AfterTransformers())
