"""What a custom study's report says after its contrasts: the scores, and what qualifies them."""

from collections.abc import Iterator

from ..comparisons import AS_WELL
from ..instrument import Answer
from ..plan import Cell
from ..report.strips import cell_strips
from ..report.text import cite_cells, each_cell, listed, seed_range, sentences
from ..results import Results, by_seed
from .baselines import shuffled, without_controls
from .instruments import classes, pairs
from .instruments.scores import BASELINES, main_metric
from .methods import same_rows

_FORM = ".3f"
_TITLES = {"correct": "Share of test rows correct", "loss": "Loss on the test rows"}


def answer(results: Results) -> Answer:
    kinds = {cell: main_metric(rows) for cell, rows in results.cells.items()}
    metrics = [metric for metric in _TITLES if metric in kinds.values()]
    told = [_scores(results, metric, [cell for cell in kinds if kinds[cell] == metric]) for metric in metrics]
    verdict, result, control, baseline = (sentences(*parts) for parts in zip(*told, strict=True))
    (on_pairs, pair_scores), (on_classes, class_scores) = (
        each.BASELINES.told(results) for each in (pairs, classes)
    )
    cautions = sentences(
        *_memory(results),
        same_rows(results) and "All seeds have the same rows, so the tests speak of those rows alone.",
        not results.plan.settings.contrast
        and "The study file has no [[contrast]], so no conditions or groups were compared.",
    )
    points = {"Result": result, "Control": control, "Without a model": baseline}
    points |= {"Minimal pairs": pair_scores, "Classes of words": class_scores, "Caution": cautions}
    metric = metrics[0]
    theirs = {words: each_cell(results, "all", name) for name, words in BASELINES[metric].items()}
    plot = cell_strips(
        results, {"the model": each_cell(results, "all", metric)}, _TITLES[metric], baselines=theirs
    )
    return Answer(sentences(verdict, on_pairs, on_classes), points, plot)


def _scores(results: Results, metric: str, cells: list[Cell]) -> tuple[str, str, str, str]:
    """A verdict, the scores, those of the controls, and those of the baseline."""
    real, title = without_controls(results, cells), _TITLES[metric]
    ((name, words),) = BASELINES[metric].items()
    every, counted = (each_cell(results, "all", each) for each in (metric, name))
    ours, theirs = ({cell: own[cell] for cell in real if cell in own} for own in (every, counted))
    detail = seed_range(ours[real[0]], _FORM) if len(real) == 1 else f" in the {len(real):,} conditions"
    result = (
        f"Over {results.seeds}, the {title.lower()} is {cite_cells(results, title, ours, _FORM)}{detail}."
    )

    before = {cell: own for cell in real if len(own := by_seed(results.cells[cell], "all", metric, 0))}
    mixed = {shuffled(cell): every[shuffled(cell)] for cell in real if shuffled(cell) in every}
    control = sentences(
        before
        and f"Before training it is {cite_cells(results, f'{metric} before training', before, _FORM)}.",
        mixed
        and "A model that is trained and tested on shuffled tokens has "
        f"{cite_cells(results, title, mixed, _FORM)}.",
    )
    doing = "answers the test rows" if metric == "correct" else "predicts the test rows"
    if not theirs:
        return f"Its {title.lower()} is {cite_cells(results, title, ours, _FORM)}.", result, control, ""
    sign = 1 if metric == "correct" else -1
    matched = [results.names[c] for c in theirs if sign * (ours[c].mean() - theirs[c].mean()) <= AS_WELL]
    if not matched:
        verdict = f"On average, the model {doing} better than {words} does."
    else:
        where = f" on {listed(matched, most=3)}" if len(matched) < len(theirs) else ""
        verdict = f"On the test rows, a baseline does as well as the model{where}."
    baseline = f"{words.capitalize()} scores {cite_cells(results, f'{title}, {words}', theirs, _FORM)}."
    return verdict, result, control, baseline


def _memory(results: Results) -> Iterator[str]:
    for group, metric, what in (
        ("corpus", "test_overlap", "test rows"),
        ("all", "pairs_seen", "pairs’ good sentences"),
    ):
        shares = each_cell(results, group, metric)
        if shares := {
            cell: shares[cell] for cell in without_controls(results, shares) if shares[cell].mean() >= 0.005
        }:
            share = cite_cells(results, f"Share of the {what} that were trained on", shares, ".0%")
            yield f"{share} of the {what} were trained on, and for those memory is enough."
