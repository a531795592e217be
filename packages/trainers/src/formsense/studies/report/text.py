"""How the report's sentences write numbers and lists, and how they link to evidence and sources."""

import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..records.metric import Metric
from ..records.plan import Cell
from ..records.results import Results, by_seed

# A link travels inside a plain string, between characters that Unicode reserves for a program's own use.
_OPEN = "\ufdd0"
_BAR = "\ufdd1"
_CLOSE = "\ufdd2"
_LINK = re.compile(f"{_OPEN}([^{_OPEN}{_BAR}]*){_BAR}([a-z0-9]+){_CLOSE}")


def listed(items: Iterable[str], conjunction: str = "and", most: int | None = None) -> str:
    shown = list(items)
    if most and len(shown) > most + 1:
        shown[most:] = [f"{len(shown) - most:,} more"]
    *first, last = shown
    return f"{', '.join(first)} {conjunction} {last}" if first else last


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def sentences(*parts: Any) -> str:
    """Those that are not empty, joined."""
    return " ".join(filter(None, parts))


def lines(*parts: Any) -> str:
    """The same, each on a line of its own."""
    return "\n".join(filter(None, parts))


def scoring(metric: Metric, several: bool = False) -> str:
    """The verb before a number. To "score" more would sound better, which for a loss it is not."""
    if metric.better != "lower":
        return "score" if several else "scores"
    name = {"loss": "a loss", "excess_loss": "an excess loss", "perplexity": "a perplexity"}
    return f"{'have' if several else 'has'} {name.get(metric.name, f'a mean “{metric.name}”')} of"


def adding_up(form: str, a: float, b: float) -> str:
    """A form such as ",.1f", with more decimals if a minus b would otherwise not match its rounded parts."""
    start, _, decimals = form.removesuffix("f").rpartition(".")
    for places in range(int(decimals), int(decimals) + 5):
        if round(round(a, places) - round(b, places), places) == round(a - b, places):
            return f"{start}.{places}f"
    return form


def number(value: float | None, form: str = ".2f") -> str:
    if value is None or math.isnan(value):
        return "–"
    text = format(value, form)
    return text.replace("-", "−") if re.search("[1-9]|inf", text) else text.lstrip("+-")


def spread(values: pd.Series, form: str = ".2f") -> str:
    """The mean over seeds, and their range."""
    low, high = (number(value, form) for value in (values.min(), values.max()))
    return number(values.mean(), form) + (f" ({low}–{high})" if low != high else "")


def seed_range(values: pd.Series, form: str = ".2f") -> str:
    """To follow a mean, as in "0.86 (seeds 0.70 to 1.00)"."""
    low, high = (number(value, form) for value in (values.min(), values.max()))
    if len(values) == 1:
        return " (one seed)"
    return " (in every seed)" if low == high else f" (seeds {low} to {high})"


def mean_of(rows: pd.DataFrame, group: str, metric: str, form: str = ".2f") -> str:
    return number(by_seed(rows, group, metric).mean(), form)


def gap_form(figures: Any) -> str:
    """One precision for some gaps and their intervals, so that a gap reads the same wherever it stands."""
    sizes = np.abs(np.asarray(figures, float))
    largest = sizes[np.isfinite(sizes)].max(initial=0) or 0.1
    return ",.1f" if largest >= 5 else ",.3f" if largest >= 0.01 else ",.4f"


def interval(low: float, high: float, form: str) -> str:
    if math.isnan(low):
        return "–"
    return "unbounded" if math.isinf(low) else f"{number(low, form)} to {number(high, form)}"


def p_text(value: float) -> str:
    return "< 0.001" if value < 0.001 else number(value, ".3f")


def p_is(value: float) -> str:
    return f"p\xa0{'<' if value < 0.001 else '='}\xa0{max(value, 0.001):.3f}"


def cite(results: Results, label: str, values: pd.Series, form: str = ".2f", *, text: str = "") -> str:
    """The mean of `values`, or else `text`, as a link to the value of each seed."""
    results.cited.setdefault(label, values)
    return f"{_OPEN}{text or number(values.mean(), form)}{_BAR}{list(results.cited).index(label)}{_CLOSE}"


def cite_cells(results: Results, what: str, values: Mapping[Cell, pd.Series], form: str = ".2f") -> str:
    """Such as "0.62 to 0.97": the lowest and the highest of some cells' means."""
    means = {cell: own.mean() for cell, own in values.items()}
    lowest = min(means, key=means.__getitem__)
    highest = max(means, key=means.__getitem__)
    ends = {number(means[cell], form): cell for cell in (lowest, highest)}
    return " to ".join(
        cite(results, f"{what}: {results.names[cell]}", values[cell], form) for cell in ends.values()
    )


def named(results: Results, cells: Collection[Cell], every: Collection[Cell]) -> str:
    """Some conditions out of `every`, or just the corpora, models or settings that only they have."""
    others = {part for cell in every if cell not in cells for part in _parts(cell)}
    telling = [next((part for part in _parts(cell) if part not in others), "") for cell in cells]
    if all(telling) and len(set(telling)) < len(cells):
        return listed(dict.fromkeys(telling), most=3)
    names = [results.names[cell] for cell in cells]
    if len(names) > 1 and any(", " in name for name in names):
        names = [f"[{name}]" for name in names]
    return listed(names, most=3)


def _parts(cell: Cell) -> list[str]:
    return [*cell[:2], *re.split(r", (?=[\w. ]+=)", cell[2])]


def each_cell(
    results: Results, group: str, metric: str, corpus: str | None = None, step: int | None = None
) -> dict[Cell, pd.Series]:
    """A measurement of the best model or of one `step`, by seed, in each cell that has it."""
    cells = (cell for cell in results.cells if corpus in (None, cell[0]))
    return {cell: own for cell in cells if len(own := by_seed(results.cells[cell], group, metric, step))}


def source(key: str) -> str:
    """A citation, in brackets, of an entry of references.bib."""
    return f"{_OPEN}{_BAR}{key}{_CLOSE}"


def pieces(text: str) -> Iterator[tuple[str, int | str | None]]:
    """Each stretch of text, with the place in `Results.cited` or the source's key that it links to."""
    parts = _LINK.split(text)
    for index in range(0, len(parts), 3):
        yield parts[index], None
        if index + 1 < len(parts):
            target = parts[index + 2]
            yield parts[index + 1], int(target) if target.isdecimal() else target


def plain(text: str) -> str:
    return "".join(piece for piece, _ in pieces(text)).replace("\xa0", " ").replace("\n", " ")


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]
