"""How the report shows each of the shared measures, and any other that declares a headline."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

import pandas as pd

from ..measures import shared_instruments
from ..records.display import Block, Plot
from ..records.instrument import Instrument
from ..records.metric import Metric
from ..records.plan import Cell
from ..records.results import Results, by_cell
from ..records.row_sets import is_within, naturally, sets_of
from .curves import curve_plots
from .layers import layers_blocks
from .scores import score_block
from .text import capital, sentences

_MOST_LINES = 7
_MOST_KINDS = 3
_ROW_METRICS = ("correct", "loss", "perplexity")  # the first that a cell has is drawn
_MASKED = (
    "A masked model gives no probability to a sentence. Its score is the pseudo-log-likelihood: the sum of "
    "each token’s log-probability when that token alone is hidden."
)


def headlines_of(results: Results, instrument: str) -> dict[str, Metric]:
    metrics = (metric for own in results.metrics.values() for metric in own.get(instrument, ()))
    return {metric.key: metric for metric in metrics if metric.key in results.headlines and metric.title}


def blocks_of(results: Results, instrument: Instrument) -> Iterable[Block]:
    if instrument.blocks:
        return instrument.blocks(results)
    if instrument in shared_instruments() and instrument.name in _SHARED:
        is_used = any(instrument.name in own for own in results.metrics.values())
        return _SHARED[instrument.name](results) if is_used else ()
    own = headlines_of(results, instrument.name)
    return [
        block
        for key, metric in own.items()
        for block in score_block(results, [key], metric.title, metric.meaning)
    ]


def rows_blocks(results: Results, folded: bool = False) -> Iterator[Block]:
    during = results.measurements[results.measurements["step"].notna()]
    during = during[during["metric"].isin(_ROW_METRICS)]
    drawn: list[Plot] = []
    notes = []
    for metric, cells in _by_main_metric(during).items():
        own = results.only(cells)
        kinds = _kinds_of_group(own, during[during["metric"] == metric]["group"].unique())
        for groups in kinds[:_MOST_KINDS]:
            more, note = curve_plots(
                own, metric, {group: group for group in groups[:_MOST_LINES]}, capital(metric)
            )
            drawn += more
            notes.append(note)
        if len(kinds) > _MOST_KINDS or max(map(len, kinds)) > _MOST_LINES:
            notes.append("Some groups do not fit in the figures, and are in measurements.csv.")
    if drawn:
        text = sentences("Scores on the validation rows during training.", *dict.fromkeys(notes))
        yield Block("Learning curves", text, drawn, folded=folded)
    text = "Of each run’s best model. A test row is seen if training had it too, and otherwise unseen."
    keys = headlines_of(results, "rows")
    more_columns = {"loss": "Model’s loss"} if "correct" in keys else {}
    yield from score_block(
        results, keys, "Scores by group", text, drawn=[], more=more_columns, form=".3f", folded=True
    )


def _by_main_metric(rows: pd.DataFrame) -> dict[str, list[Cell]]:
    found = defaultdict(list)
    for cell, own in by_cell(rows):
        measured = set(own["metric"].unique())
        main = next(metric for metric in _ROW_METRICS if metric in measured)
        found[main].append(cell)
    return found


def _kinds_of_group(results: Results, groups: Iterable[str]) -> list[list[str]]:
    """depth=1 and depth=2 share a figure, and so do seen and unseen, which come last."""
    memory = {name for job in results.plan.cells.values() for name in job.found.get("memory", ())}
    apart = memory | {label for job in results.plan.cells.values() for label in sets_of(job.found).values()}
    kinds = defaultdict(list)
    for group in sorted(groups, key=naturally):
        if group != "all" and group not in apart and not any(is_within(each, group) for each in apart):
            kinds[group.rpartition("=")[0]].append(group)
    by_memory = [group for group in groups if group in memory]
    return [*(kinds.values() or [["all"]]), *([by_memory] if len(by_memory) > 1 else [])]


def on_masked_models(results: Results) -> str:
    return _MASKED if any(job.config.objective == "masked" for job in results.plan.cells.values()) else ""


def _pairs(results: Results) -> Iterator[Block]:
    text = sentences(
        "The score is the share of minimal pairs that a model gets right, and chance is 0.50. Three "
        "baselines show what the pairs give away: the model before training; token frequency, which ignores "
        "order; and an n-gram model.",
        on_masked_models(results),
    )
    seen = {"pairs_seen": "Good sentence was trained on"}
    return score_block(results, headlines_of(results, "pairs"), "Minimal pairs", text, more=seen)


def _classes(results: Results) -> Iterator[Block]:
    text = (
        "The exemplar probe picks one word of each class, and gives every other word the class of the "
        "pick whose vector is nearest its own. Chance is one over the number of classes. The model’s "
        "vectors are its input embeddings. The baselines are those embeddings before training, a "
        "word’s frequency alone, and counts of the tokens that it shares a sentence with."
    )
    return score_block(results, headlines_of(results, "classes"), "Classes of words", text)


def snapshots_blocks(results: Results, is_shown: Callable[[str], bool] = lambda key: True) -> Iterator[Block]:
    headlines = headlines_of(results, "classes") | headlines_of(results, "pairs")
    followed = [metric for own in results.metrics.values() for metric in own.get("snapshots", ())]
    drawn: list[Plot] = []
    notes = []
    for name in dict.fromkeys(metric.name for metric in followed):
        groups = {metric.groups[0] for metric in followed if metric.name == name}
        own = [each for key, each in headlines.items() if is_shown(key) and each.name in name.split("_")]
        lines = {each.groups[0]: each.title for each in own if each.groups[0] in groups}
        axis = next(iter(lines.values())) if len(lines) == 1 else "Accuracy"  # one line has no legend
        more, note = curve_plots(results, name, lines, axis)
        drawn += more
        notes.append(note)
    if drawn:
        yield Block(
            "Over training", sentences("The scores at each evaluation.", *dict.fromkeys(notes)), drawn
        )


_SHARED: dict[str, Callable[[Results], Iterable[Block]]] = {
    "rows": rows_blocks,
    "pairs": _pairs,
    "classes": _classes,
    "snapshots": snapshots_blocks,
    "layers": layers_blocks,
}
