"""Whole studies: build the corpora, train, measure, test and report. Needs the `studies` extra."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .report import write_report
    from .runner import run_study

__all__ = ["run_study", "write_report"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(".runner" if name == "run_study" else ".report", __name__), name)
