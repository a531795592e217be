"""Corrects the tests of each family together, by Holm's method, and gives each its status."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from formsense.probing import adjust_p_values, paired_test

from ..records.plan import ALPHA, Cell
from ..records.verdict import Comparison, Tested
from .selection import fewest_seeds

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
    found: dict[int, Tested] = {}
    for own in families.values():
        # Tests that are still missing count as p = 1, so that an unfinished study is not corrected less.
        p_values = [tests[index].result.p_value for index in own] + [1] * (tests[own[0]].size - len(own))
        adjusted = adjust_p_values(p_values)
        left = int((adjusted > ALPHA).sum())
        for index, p in zip(own, adjusted, strict=False):
            found[index] = _with_status(tests[index], float(p), left)
    return [found[index] for index in range(len(tests))]


def _with_status(test: Comparison, adjusted: float, left: int) -> Tested:
    """`left` is how many of its family do not reject."""
    if adjusted <= ALPHA:
        return Tested(
            test, adjusted, test.doubt if test.doubt in ("fragile", "unfinished") else "significant"
        )
    # Holm's level rises with each rejection, and so can reach a test that had no power at first.
    powerless = _why_powerless(test, ALPHA / left)
    doubt = "censored" if test.doubt == "unfinished" else test.doubt
    status = next(each for each in _OTHERWISE if each in (doubt, powerless, "not-significant"))
    if not powerless:
        return Tested(test, adjusted, status)
    return Tested(test, math.nan, status, powerless, _seeds_for(test, powerless))


def _why_powerless(test: Comparison, level: float) -> str:
    result = test.result
    if result.smallest_p > level:
        tied = hasattr(result, "paired") and 2 * 0.5**test.seeds <= level
        return "tied" if tied else "too-few-seeds"
    if hasattr(result, "a") and not getattr(result, "paired", True):
        return "tied" if _least_unpaired_p(result.a, result.b) > level else ""
    return ""


def _least_unpaired_p(a: Sequence[float], b: Sequence[float]) -> float:
    """With all the lowest scores on one side. Tied scores give many ways to deal them so."""
    scores = sorted([*a, *b])
    ways = min(
        math.comb(scores.count(scores[size - 1]), scores[:size].count(scores[size - 1]))
        for size in (len(a), len(b))
    )
    return 2 * ways / math.comb(len(scores), len(a))


def _seeds_for(test: Comparison, powerless: str) -> int | None:
    """Enough for it to reject, whatever the rest of its family does."""
    paired = getattr(test.result, "paired", None)
    if paired is None or (powerless == "tied" and not paired):
        return None
    return fewest_seeds(paired, test.size, sides=1 if hasattr(test.result, "equivalent") else 2)
