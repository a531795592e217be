"""Tests across seeds, corrected together, each with its outcome."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

import pandas as pd

from formsense.probing import adjust_p_values, paired_test

from .plan import ALPHA, CELL, Cell

AS_WELL = 0.02  # a baseline that comes this close to a model's accuracy, or beats it, does as well
SIGNIFICANT = ("significant", "fragile")  # the statuses of a test that rejects
_OTHERWISE = ("censored", "too-few-seeds", "coarse", "tied", "not-significant")  # the first that applies
_POWERLESS = {"too-few-seeds": "Too few seeds", "tied": "Too few untied seeds"}


@dataclass(frozen=True)
class Comparison:
    """A row of comparisons.csv. `key` is for programs, `question` for readers, and `test` names the method.

    `result` is from a test of `formsense.probing`. Tests of one `family`, by default of one question, are
    corrected together, and `size` is how many it will have once every run is done.

    - `cell`: the corpus, model and variant that it is about.
    - `seeds`: how many it had.
    - `note`: a remark for a reader.
    - `doubt`: "censored", "coarse" or "fragile", where the test is weaker than it looks.
    """

    cell: Cell
    key: str
    question: str
    test: str
    seeds: int
    result: Any
    _: KW_ONLY
    size: int
    family: str = ""
    note: str = ""
    doubt: Literal["censored", "coarse", "fragile"] | None = None


def family_of(size: int, resamples: int = 99_999) -> dict[str, Any]:
    """Arguments for one of `size` tests. A strict level needs more resamples to be reached at all."""
    return {"comparisons": size, "resamples": min(1_000_000, max(resamples, round(20 * size / ALPHA)))}


def paired_comparison(
    cell: Cell, key: str, question: str, a: pd.Series, b: pd.Series, *, size: int, family: str = ""
) -> Iterator[Comparison]:
    """Test `a` minus `b` over the seeds that both have. It yields one comparison, or none without seeds.

    - `cell`, `key`, `question`, `size`, `family`: as in a `Comparison`.

    Returns an iterator over that comparison.
    """
    if len(seeds := a.index.intersection(b.index)):
        found = paired_test(a[seeds], b[seeds], **family_of(size))
        yield Comparison(cell, key, question, "paired sign-flip", len(seeds), found, size=size, family=family)


def corrected(tests: list[Comparison]) -> list[dict[str, Any]]:
    families, adjusted = [test.family or test.question for test in tests], dict[int, float]()
    for family in set(families):
        members = [i for i, name in enumerate(families) if name == family]
        # Tests that are still missing count as p = 1, so that an unfinished study is not corrected less.
        p_values = [tests[i].result.p_value for i in members] + [1] * (tests[members[0]].size - len(members))
        adjusted |= zip(members, map(float, adjust_p_values(p_values)), strict=False)
    return [_row(test, adjusted[i]) | {"family": families[i]} for i, test in enumerate(tests)]


def _row(test: Comparison, adjusted: float) -> dict[str, Any]:
    result, note = test.result, test.note
    # Holm's level rises with each rejection, and so can reach a test that had no power at first.
    if adjusted <= ALPHA:
        status = "fragile" if test.doubt == "fragile" else "significant"
    else:
        reasons = {test.doubt, "not-significant"}
        if result.smallest_p > result.level:
            tied = hasattr(result, "paired") and 2 * 0.5**test.seeds <= result.level
            reasons.add(reason := "tied" if tied else "too-few-seeds")
            note = f"{_POWERLESS[reason]} for this test ever to reject. {note}".strip()
        status = next(each for each in _OTHERWISE if each in reasons)
    low, high = getattr(result, "interval", (None, None))
    figures = {"effect": getattr(result, "effect", None), "low": low, "high": high, "p_value": result.p_value}
    outcome = {"p_adjusted": adjusted, "note": note, "status": status}
    return vars(test) | dict(zip(CELL, test.cell, strict=True)) | figures | outcome
