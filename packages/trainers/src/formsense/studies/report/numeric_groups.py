"""A score against a numeric group, such as length=12, with the range that was trained on."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import chain, groupby
from typing import Any

import pandas as pd

from ..builtin.custom.per_item.final import described
from ..records.display import Plot
from ..records.plan import CELL
from ..records.results import Results
from ..records.row_sets import as_number, sets_of, within
from .colours import GREY, colours
from .panels import cell_panels, plots
from .text import capital, sentences

_FEWEST_VALUES = 3
_MOST_KINDS = 2
_PER_FIGURE = 6
Places = dict[str, tuple[str, float]]  # by a group's name in the tables, its set and its number


def _kinds(results: Results, name: str) -> dict[str, Places]:
    found = defaultdict[str, Places](dict)
    for job in results.plan.jobs:
        of_metric = next((each.groups for each in described(job) if each.name == name), {})
        for split, label in sets_of(job.found).items():
            for group in (*of_metric.get(split, ()), *job.found["groups"].get(split, ())):
                if own := as_number(group):
                    found[own[0]][within(label, group)] = split, own[1]
    return {kind: own for kind, own in found.items() if len({at for _, at in own.values()}) >= _FEWEST_VALUES}


def _series(results: Results, name: str, rows: pd.DataFrame) -> dict[str, str]:
    """By their metrics, the model, the baseline that does best on these rows, and any ideal learner."""
    declared = chain.from_iterable(own for cell in results.cells for own in results.metrics[cell].values())
    own = [metric for metric in declared if metric.name == name]
    words = {
        each.metric: each.words.removeprefix("the ") for metric in own for each in metric.to_beat.values()
    }
    means = rows[rows["metric"].isin(list(words))].groupby("metric")["value"].mean()
    if means.empty or own[0].better == "neither":
        return {name: "model"}
    best = str(means.idxmin() if own[0].better == "lower" else means.idxmax())
    ideal = {each.beside["ideal"].metric: "ideal learner" for each in own if "ideal" in each.beside}
    return {name: "model", best: f"best baseline overall ({words[best]})"} | ideal


def numeric_plots(results: Results, name: str, axis: str) -> Iterator[Plot]:
    final = results.measurements[results.measurements["step"].isna()]
    for kind, places in list(_kinds(results, name).items())[:_MOST_KINDS]:
        rows = final[final["group"].isin(list(places))]
        series = _series(results, name, rows)
        rows = rows[rows["metric"].isin(list(series))]
        if rows.empty:
            continue
        panels, note = cell_panels(results, rows)
        caption = sentences(
            f"“{axis}” by {kind}. The bold line is the mean over {results.seeds}, and faint ones are single "
            "seeds. Each test set has a line of its own.",
            any(kind in job.found.get("trained", ()) for job in results.plan.cells.values())
            and f"The shaded values of {kind} occur in training.",
            note,
        )
        for plot in plots(panels, partial(_draw, results, kind, places, series, axis), each=_PER_FIGURE):
            data = (
                plot.data.assign(**{kind: [places[group][1] for group in plot.data["group"]]})
                if kind not in plot.data
                else plot.data
            )
            yield plot._replace(data=data, caption=caption)


def _draw(
    results: Results,
    kind: str,
    places: Places,
    series: dict[str, str],
    axis: str,
    ax: Any,
    rows: pd.DataFrame,
) -> None:
    entries = {}
    palette = colours(dict.fromkeys(split for split, _ in places.values()))
    cell = tuple(rows[CELL].iloc[0])
    jobs = [job for job in results.plan.jobs if job.cell == cell]
    trained = {number for job in jobs for number in job.found.get("trained", {}).get(kind, ())}
    rows = rows.assign(
        set=[places[each][0] for each in rows["group"]], at=[places[each][1] for each in rows["group"]]
    )
    for index, (metric, label) in enumerate(series.items()):
        for split, own in rows[rows["metric"] == metric].groupby("set", sort=False):
            by_seed = own.pivot(index="at", columns="seed", values="value")
            look: Any = {"color": GREY, "lw": 0.8, "ls": "--" if index == 1 else ":"}
            if not index:
                ax.plot(by_seed.index, by_seed.to_numpy(), color=palette[split], lw=0.5, alpha=0.3)
                look = {"color": palette[split], "lw": 1.4, "zorder": 3}
                label = f"model, on {split}" if len(palette) > 1 else "model"
            marker = "o" if len(by_seed) == 1 else ""
            (entries[label],) = ax.plot(by_seed.index, by_seed.mean(axis=1), marker=marker, ms=3, **look)
    for is_trained, stretch in groupby(sorted(trained | set(rows["at"])), trained.__contains__):
        if is_trained:
            numbers = list(stretch)
            entries["range in training"] = ax.axvspan(numbers[0], numbers[-1], color="0.9", lw=2, zorder=0)
    if rows["value"].between(0, 1).all():
        ax.set_ylim(-0.02, 1.02)
    ax.set_xlabel(kind, parse_math=False)
    ax.set_ylabel(capital(axis), parse_math=False)
    ax.legend(list(entries.values()), list(entries))
