"""A headline metric beside its baselines: its figure, its table, and how it stands against them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from statistics import mean

import pandas as pd

from ..contrasts.standing import doing_as_well, is_behind, standing
from ..records.display import Answer, Block, Plot
from ..records.metric import Baseline, Metric
from ..records.plan import Cell
from ..records.results import Results, by_seed
from ..records.row_sets import is_within, sets_of
from .strips import cell_strips
from .text import (
    capital,
    cite,
    cite_cells,
    counted,
    listed,
    mean_of,
    named,
    scoring,
    seed_range,
    sentences,
    spread,
)

_MOST_TOLD = 3
_LONGEST_HEADING = 36
Scores = dict[Cell, pd.Series]


def scores_of(results: Results, key: str, baseline: str = "", group: str = "") -> Scores:
    """The model's or a baseline's, by default on the group that is tested, in each cell that has them."""
    found = {}
    for cell, metric in results.headlines.get(key, {}).items():
        if not baseline or baseline in metric.beside:
            name = metric.beside[baseline].metric if baseline else metric.name
            found[cell] = by_seed(results.cells[cell], group or metric.groups[0], name)
    return {cell: own for cell, own in found.items() if len(own)}


def _measured(results: Results, key: str) -> dict[str, Baseline]:
    every = {name: each for metric in results.headlines[key].values() for name, each in metric.beside.items()}
    return {name: each for name, each in every.items() if scores_of(results, key, name)}


def declared(results: Results, key: str) -> Metric:
    return next(iter(results.headlines[key].values()))


def _short(baseline: Baseline) -> str:
    words = baseline.words.removeprefix("the ")
    return words if len(words) <= _LONGEST_HEADING else baseline.name.replace("_", " ")


def score_plot(results: Results, key: str) -> Plot:
    metric = declared(results, key)
    theirs = {_short(each): scores_of(results, key, name) for name, each in _measured(results, key).items()}
    line = None if metric.chance is None else (metric.chance, "chance")
    return cell_strips(
        results, {"trained model": scores_of(results, key)}, metric.title, baselines=theirs, line=line
    )


def score_block(
    results: Results,
    keys: Iterable[str],
    title: str,
    text: str,
    *,
    drawn: Sequence[Plot] | None = None,
    more: Mapping[str, str] = {},
    form: str = ".2f",
    folded: bool = False,
) -> Iterator[Block]:
    """Nothing if none of these headlines was measured. `more` has the headings of further metrics."""
    keys = [key for key in keys if key in results.headlines]
    if not keys:
        return
    baselines = {name: each for key in keys for name, each in _measured(results, key).items()}
    sections = {key: _lines(results, key, list(baselines), list(more), form) for key in keys}
    headings = [capital(_short(each)) for each in baselines.values()]
    columns = ["Condition", "Group", "Scored on", "Model", *headings, *more.values()]
    if all(len({line[1] for line in lines}) == 1 for lines in sections.values()):
        del columns[1]
        sections = {key: [[line[0], *line[2:]] for line in lines] for key, lines in sections.items()}
    rows = []
    for key, lines in sections.items():
        rows += [[declared(results, key).title], *lines] if len(keys) > 1 else lines
    plots = [score_plot(results, key) for key in keys] if drawn is None else drawn
    text = f"{text} The table has means over {results.seeds}, with the model’s range."
    yield Block(title, text, plots, columns, rows, folded)


def _lines(results: Results, key: str, baselines: list[str], more: list[str], form: str) -> list[list[str]]:
    lines = []
    for cell, metric in results.headlines[key].items():
        rows = results.cells[cell]
        others = [metric.beside[name].metric if name in metric.beside else "" for name in baselines] + more
        for group, over in groups_of(results, cell, metric).items():
            ours = spread(by_seed(rows, group, metric.name), form)
            theirs = [mean_of(rows, group, name, form) for name in others]
            lines.append([results.names[cell], group, over, ours, *theirs])
    return lines


def groups_of(results: Results, cell: Cell, metric: Metric) -> dict[str, str]:
    """Those that were measured, the tested one first, each with what it was scored on.

    A rare group may be missing from the seed whose metrics are declared, so none is left out unless it is
    another metric's. Nor is the unseen part of each group shown, which would double the table.
    """
    every = chain.from_iterable(results.metrics[cell].values())
    twins = [each for each in every if each.name == metric.name and each is not metric and not each.curve]
    job = results.plan.cells[cell]
    unseen = job.found.get("memory", [])[1:]
    rows = results.cells[cell]
    rows = rows[(rows["metric"] == metric.name) & rows["step"].isna()]
    found = defaultdict[str, list[str]](list, {group: [] for group in metric.groups})
    labels = {label: split for split, label in sets_of(job.found).items() if label}
    for group, over in zip(rows["group"], rows["averaged_over"], strict=True):
        found[group].append(over)
    kept = {}
    for group, phrases in found.items():
        split = next((labels[each] for each in labels if group == each or is_within(each, group)), "test")
        is_anothers = (labels and split != metric.test and metric.test) or any(
            each.covers(metric.name, group) for each in twins
        )
        if phrases and not is_anothers and not any(is_within(each, group) for each in unseen):
            is_rare = len(phrases) < len(results.endings[cell])
            kept[group] = _on_average(phrases) + (f", in {counted(len(phrases), 'seed')}" if is_rare else "")
    return kept


def _on_average(phrases: list[str]) -> str:
    """From "30 test rows" and "34 test rows" to "32 test rows"."""
    counts = [int(start) for each in phrases if (start := each.partition(" ")[0]).isdecimal()]
    return f"{mean(counts):,.0f} {phrases[0].partition(' ')[2]}" if counts else phrases[0]


def where(results: Results, some: Sequence[Cell], every: Collection[Cell]) -> str:
    return f" on {named(results, some, every)}" if len(some) < len(every) else ""


def against_baselines(results: Results, key: str, subject: str) -> str:
    """Such as "On the minimal pairs, the model beats every baseline." Nothing if none was measured."""
    standings = {cell: standing(results, cell, key) for cell in results.headlines.get(key, ())}
    tested = [cell for cell, own in standings.items() if own != "unmeasured"]
    if not tested:
        return ""
    if matched := [cell for cell in tested if standings[cell] == "matched"]:
        behind = [cell for cell in matched if is_behind(results, cell, key)]
        how = "better than" if behind == matched else "at least as well as" if behind else "as well as"
        return f"On {subject}, a baseline does {how} the model{where(results, matched, tested)}."
    if all(standings[cell] == "beats" for cell in tested):
        return f"On {subject}, the model beats every baseline."
    claims = [each for cell in tested for each in results.claims_on[cell, key]]
    if missing := dict.fromkeys(each.match.b.label for each in claims if each.problem):
        return f"On {subject}, the model is ahead so far, but there is no score yet for {listed(missing)}."
    return f"On {subject}, the model is ahead of every baseline, but {results.seeds} cannot confirm it."


def beside(results: Results, key: str, form: str = ".2f", group: str = "") -> str:
    """Such as "lookup scores 0.52 and the n-gram model scores 0.61", or nothing."""
    label = ", ".join(filter(None, [declared(results, key).title, group]))
    verb = scoring(declared(results, key))
    parts = [
        f"{each.words} {verb} {cite_cells(results, f'{label}, {each.words}', own, form)}"
        for name, each in _measured(results, key).items()
        if name != "ideal" and (own := scores_of(results, key, name, group))
    ]
    return listed(parts) if parts else ""


def in_figures(results: Results, key: str) -> str:
    """The model's score and its rivals', for each condition if there are few."""
    ours = scores_of(results, key)
    if len(ours) > _MOST_TOLD:
        title = declared(results, key).title
        score = cite_cells(results, title, ours)
        return f"The model scores {score}. The table under “{title}” has each condition."
    return " ".join(_figures(results, key, cell, len(ours) > 1) for cell in ours)


def _figures(results: Results, key: str, cell: Cell, several: bool) -> str:
    metric = results.headlines[key][cell]
    name = results.names[cell]
    ours = by_seed(results.cells[cell], metric.groups[0], metric.name)
    start = f"On {name}, the" if several else "The"
    own = f"{start} model scores {cite(results, f'{metric.title}: {name}', ours)}{seed_range(ours)}."
    rivals = []
    for verdict in results.claims_on[cell, key]:
        side = verdict.match.b
        if not verdict.problem and side.number is None:
            score = cite(results, f"{metric.title}, {side.label}: {name}", pd.Series(verdict.values[1]))
            rivals.append(f"{side.label} scores {score}")
    if not rivals:
        return own
    if standing(results, cell, key) == "matched":
        return f"{own} That is no evidence of learning more than a baseline does: {listed(rivals)}."
    partly = []
    for group in metric.groups[1:]:
        for best in doing_as_well(results, cell, metric, group)[:1]:
            theirs = by_seed(results.cells[cell], group, best.metric)
            score = cite(results, f"{metric.title}, {best.words}: {name}, {group}", theirs)
            partly.append(f"{group} ({best.words} scores {score})")
    return sentences(
        f"{own} For comparison, {listed(rivals)}.",
        partly and f"A baseline does as well on {listed(partly, most=_MOST_TOLD)}.",
    )


def headline_answer(results: Results) -> Answer:
    """For a study that has no answer of its own."""
    titles = {key: declared(results, key).title for key in results.headlines}
    verdict = sentences(*(against_baselines(results, key, f"“{title}”") for key, title in titles.items()))
    points = {title: in_figures(results, key) for key, title in titles.items()}
    return Answer(verdict or "Nothing was measured beside a baseline.", points)
