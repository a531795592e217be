"""What the report's figures draw."""

import pandas as pd
from matplotlib.figure import Figure

from formsense.studies.logic.instruments.snapshots import _tracked


def test_a_run_that_stops_early_makes_no_jump_in_the_mean():
    scores = {0: [0.75] * 4, 1: [0.25] * 2}
    rows = pd.DataFrame(
        {"group": "and-or", "seed": seed, "step": 10 * index, "value": value}
        for seed, values in scores.items()
        for index, value in enumerate(values)
    )
    ax = Figure().subplots()
    _tracked(ax, rows, ["and-or"])
    mean, longer, _chance = (line.get_xydata().tolist() for line in ax.lines)
    assert mean == [[0, 0.5], [10, 0.5]]
    assert longer == [[10, 0.75], [20, 0.75], [30, 0.75]]
