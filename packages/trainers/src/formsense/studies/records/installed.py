"""Finds the installed kinds of study, by their entry points, and their presets."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points
from importlib.util import find_spec
from pathlib import Path

from formsense.trainers.errors import TrainerError

from .study import Study

_NEEDS = ("formsense.logic_corpora", "formsense.attitude_corpora", "formsense.probing", "jinja2")


@cache
def installed() -> dict[str, EntryPoint]:
    return {entry.name.lower(): entry for entry in entry_points(group="formsense.studies")}


def check_installed() -> None:
    if not all(map(find_spec, _NEEDS)):
        raise TrainerError(
            "Studies need the `studies` extra. In a clone: pip install ./packages/logic-corpora "
            './packages/attitude-corpora ./packages/probing "./packages/trainers[studies]"'
        )


@cache
def find_study(kind: str) -> Study:
    if kind not in installed():
        raise TrainerError(f"There is no study {kind!r}. The installed ones are {', '.join(installed())}.")
    check_installed()
    return installed()[kind].load()


def presets_of(kind: str) -> dict[str, Path]:
    ours = Path(__file__).parents[1] / "builtin" / kind / "presets"  # these need no `studies` extra
    folder = ours if kind in installed() and ours.is_dir() else find_study(kind).presets
    return dict(sorted((path.stem, path) for path in folder.glob("*.toml")))


def preset_path(kind: str, preset: str) -> Path:
    if preset not in (presets := presets_of(kind)):
        raise TrainerError(f"The {kind} study has no preset {preset!r}, only {', '.join(presets)}.")
    return presets[preset]
