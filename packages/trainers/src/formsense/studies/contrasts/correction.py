"""Corrects the tests of each family together, by Holm's method, and gives each its status."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import pandas as pd

from formsense.probing import adjust_p_values, paired_test

from ..records.plan import ALPHA, Cell
from ..records.verdict import Comparison, Tested

_OTHERWISE = ("censored", "too-few-seeds", "coarse", "tied", "not-significant")  # the first that applies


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


def corrected(tests: list[Comparison]) -> list[Tested]:
    families = defaultdict(list)
    for index, test in enumerate(tests):
        families[test.family or test.question].append(index)
    adjusted: dict[int, float] = {}
    for own in families.values():
        # Tests that are still missing count as p = 1, so that an unfinished study is not corrected less.
        p_values = [tests[index].result.p_value for index in own] + [1] * (tests[own[0]].size - len(own))
        adjusted |= zip(own, map(float, adjust_p_values(p_values)), strict=False)
    return [_with_status(test, adjusted[index]) for index, test in enumerate(tests)]


def _with_status(test: Comparison, adjusted: float) -> Tested:
    # Holm's level rises with each rejection, and so can reach a test that had no power at first.
    if adjusted <= ALPHA:
        return Tested(
            test, adjusted, test.doubt if test.doubt in ("fragile", "unfinished") else "significant"
        )
    powerless = ""
    if test.result.smallest_p > test.result.level:
        tied = hasattr(test.result, "paired") and 2 * 0.5**test.seeds <= test.result.level
        powerless = "tied" if tied else "too-few-seeds"
    doubt = "censored" if test.doubt == "unfinished" else test.doubt
    status = next(each for each in _OTHERWISE if each in (doubt, powerless, "not-significant"))
    return Tested(test, adjusted, status, powerless)
