"""A list in a study file is a sweep: every combination of the lists' values is run."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

from ..records.plan import SWITCHES, StudySettings, short_name

Axes = dict[tuple[str, ...], list[Any]]  # by a setting's table and key, its values
_LISTS = ("columns", "pairs_columns", "metrics")  # one value of these is a list of names


def axes_of(settings: StudySettings, model: str, corpora: Iterable[str]) -> Axes:
    """`model` and `corpora` are for a file that names none."""
    names = list(corpora)
    given = {
        "corpus": ({"names": names} if names else {}) | settings.corpus,
        "training": {"model": model} | settings.training,
        "measure": settings.measure,
    }
    return flattened(given)


def flattened(tables: dict[str, dict[str, Any]]) -> Axes:
    flat: dict[tuple[str, ...], Any] = {}
    for table, values in tables.items():
        for key, value in values.items():
            if table != "measure" and key in ("arguments", "switches") and isinstance(value, dict):
                flat |= {(table, key, name): each for name, each in value.items()}
            elif key in _LISTS and isinstance(value, list) and all(isinstance(each, str) for each in value):
                flat[table, key] = [value]
            else:
                flat[table, key] = value
    return {path: value if isinstance(value, list) else [value] for path, value in flat.items()}


def combinations(axes: Axes) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """The tables, with one value for each setting, and the swept settings by their full names."""
    for values in itertools.product(*axes.values()):
        tables: dict[str, Any] = {"corpus": {}, "training": {}, "measure": {}}
        swept = {}
        for path, value in zip(axes, values, strict=True):
            table = tables.setdefault(path[0], {})
            place = table if len(path) == 2 else table.setdefault(path[1], {})
            place[path[-1]] = value
            if len(axes[path]) > 1 and path not in (("corpus", "names"), ("training", "model")):
                swept[".".join(path)] = value
        yield tables, swept


def variant_of(swept: dict[str, Any]) -> str:
    """Such as "dropout=0.1, switches=1+3", which names the swept switches that are on."""
    switches = {name: value for name, value in swept.items() if name.startswith(SWITCHES)}
    parts = [f"{short_name(name)}={value}" for name, value in swept.items() if name not in switches]
    if switches:
        on = [name.removeprefix(SWITCHES) for name, value in switches.items() if value]
        parts.append(f"switches={'+'.join(on) or 'none'}")
    return ", ".join(parts)


def corpus_variant(corpus: str, swept: dict[str, Any]) -> str:
    """A corpus's name with the swept settings that decide its rows, such as "language, longest=3"."""
    own = {name: value for name, value in swept.items() if name.startswith("corpus.")}
    return f"{corpus}, {variant_of(own)}" if own else corpus
