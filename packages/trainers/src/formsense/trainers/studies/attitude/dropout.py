"""The table of correctness with dropout on, which both tasks report."""

from collections.abc import Sequence

import pandas as pd

from ..page import Block, listed, number, seeds_phrase
from ..tables import Tables, by_seed


def dropout_figures(rows: pd.DataFrame, group: str) -> list[str]:
    """One cell's minimum, mean and standard deviation, in percent. Empty if it had no passes."""
    low, mean, sd = (100 * by_seed(rows, group, f"dropout_correct_{m}") for m in ("min", "mean", "sd"))
    return [number(x, ".3f") for x in (low.min(), mean.mean(), sd.mean())] if len(mean) else []


def dropout_block(title: str, tables: Tables, columns: Sequence[str], rows: list[list[str]]) -> Block:
    over = listed(tables.measurements.query("metric == 'dropout_correct_mean'")["averaged_over"].unique())
    return Block(
        title,
        f"Percent correct in {over}. The minimum is over all passes and seeds; the mean and the standard "
        f"deviation are over one run’s passes, then averaged over {seeds_phrase(tables.runs)}.",
        columns=columns,
        rows=rows,
    )
