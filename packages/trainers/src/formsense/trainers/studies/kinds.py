"""The two kinds of study, whose modules need the other three packages."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

from ..errors import TrainerError

KINDS = ("logic", "attitude")
_NEEDS = ("formsense.logic_corpora", "formsense.attitude_corpora", "formsense.probing", "jinja2")


def check_installed() -> None:
    if not all(map(find_spec, _NEEDS)):
        raise TrainerError(
            "Studies need the `studies` extra. In a clone: pip install ./packages/logic-corpora "
            './packages/attitude-corpora ./packages/probing "./packages/trainers[studies]"'
        )


def part(kind: str, name: str) -> Any:
    """A kind's `design`, `measure`, `compare` or `section` module. Only `measure` loads torch."""
    check_installed()
    return import_module(f"{__package__}.{kind}.{name}")
