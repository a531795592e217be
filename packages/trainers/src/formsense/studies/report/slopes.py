"""A contrast that asks for a trend, in words and in a figure."""

from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import NullLocator

from ..contrasts.sides import final_scores
from ..records.display import Plot
from ..records.plan import short_name
from ..records.results import Results
from ..records.verdict import Verdict
from .colours import COLOURS
from .comparisons import how_sure, step_of
from .panels import plots
from .text import cite, counted, listed, number, sentences

FORM = ".3g"
_MOST_DRAWN = 4
_MOST_TICKS = 6


def trend(verdict: Verdict) -> str:
    if verdict.unfinished:
        return "More training may change the slope."
    if not verdict.differs:
        undecided = "could not be tested" if verdict.test.powerless else "was neither found nor ruled out"
        outcome = "was ruled out" if verdict.equivalent else undecided
        return f"A trend along {short_name(verdict.match.along)} {outcome}."
    what = "The number of steps" if verdict.criterion is not None else f"“{verdict.match.contrast.metric}”"
    way = "rises" if verdict.test.effect > 0 else "falls"
    return f"{what} {way} as {short_name(verdict.match.along)} grows."


def _is_log(verdict: Verdict) -> bool:
    return verdict.match.contrast.scale == "log"


def in_figures(results: Results, verdict: Verdict) -> str:
    match = verdict.match
    test = verdict.test
    name = short_name(match.along)
    label = ", ".join(filter(None, (match.contrast.name, match.rest, "slope")))
    slope = cite(results, label, pd.Series(verdict.values[0]), f"+{FORM}")
    low = min(place for place, _, _ in verdict.points)
    high = max(place for place, _, _ in verdict.points)
    change = test.effect * (np.log2(high / low) if _is_log(verdict) else high - low)
    return (
        f"{f'On {match.rest}, over' if match.rest else 'Over'} {counted(test.comparison.seeds, 'seed')}, the "
        f"mean slope is {slope} for each {step_of(verdict)} ({how_sure(test, FORM)}). That is a change of "
        f"{number(change, f'+{FORM}')} from {name} = {number(low, ',.6g')} to {number(high, ',.6g')}."
    )


def of_baselines(results: Results, verdict: Verdict, several: bool) -> str:
    """A trend that a baseline has too may be one of the languages, and not of the learner."""
    match = verdict.match
    declared = chain.from_iterable(results.metrics[match.a.cell].values())
    final = [each for each in declared if each.covers(match.a.metric.name, match.a.group) and not each.curve]
    parts = []
    for each in final[0].beside.values() if final and verdict.taken != "training" else ():
        if len(slopes := final_scores(results, match, match.a, each.metric)):
            label = ", ".join(filter(None, (match.contrast.name, match.rest, f"slope of {each.words}")))
            parts.append(f"{cite(results, label, slopes, f'+{FORM}')} for {each.words}")
    return f"The slope{f' on {match.rest}' if several else ''} is {listed(parts)}." if parts else ""


def slope_plot(tested: list[Verdict], axis: str) -> Plot:
    shown = tested[:_MOST_DRAWN]
    name = short_name(shown[0].match.along)
    tables = [pd.DataFrame(each.points, columns=["place", "seed", "value"]) for each in shown]
    tables = [own.groupby(["place", "seed"], as_index=False)["value"].mean() for own in tables]

    def draw(ax: Any, rows: pd.DataFrame) -> None:
        by_seed = rows.pivot(index="place", columns="seed", values="value")
        ax.plot(by_seed.index, by_seed.to_numpy(), color=COLOURS[0], lw=0.5, alpha=0.3)
        ax.plot(by_seed.index, by_seed.mean(axis=1), color=COLOURS[0], lw=1.4, marker="o", ms=3)
        if _is_log(shown[0]):
            ax.set_xscale("log")
            ax.xaxis.set_minor_locator(NullLocator())
            ticks = by_seed.index[:: -(-len(by_seed) // (_MOST_TICKS if len(shown) == 1 else 3))]
            ax.set_xticks(ticks, [number(each, ",.6g") for each in ticks])
        ax.set_xlabel(name, parse_math=False)
        ax.set_ylabel(axis, parse_math=False)

    (plot,) = plots([(each.match.rest, own) for each, own in zip(shown, tables, strict=True)], draw)
    data = pd.concat(own.assign(condition=each.match.rest) for each, own in zip(shown, tables, strict=True))
    caption = sentences(
        "The bold line is the mean, and faint ones are single seeds.",
        len(tested) > len(shown) and f"These are the first {len(shown)} of {len(tested):,} conditions.",
    )
    return plot._replace(data=data, caption=caption)
