"""Where `formsense.studies` used to be. Programs and `python -m` may go on using this name."""

from importlib import import_module
from typing import Any

__all__ = ["run_study", "write_report"]  # noqa: F822


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("formsense.studies"), name)


if __name__ == "__main__":
    import_module("formsense.studies.cli").main()
