"""What a custom study's report says after its contrasts: the scores, and what qualifies them."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from ..comparisons import AS_WELL
from ..instrument import Answer
from ..migration import has_earlier_sampling
from ..plan import Cell
from ..report.strips import cell_strips
from ..report.text import cite_cells, each_cell, listed, seed_range, sentences
from ..results import Results, by_seed
from ..row_sets import HELD_OUT, IN_WORDS
from .baselines import shuffled, without_controls
from .cautions import unknown_tokens
from .instruments import classes, pairs
from .instruments.scores import BASELINES, main_metric
from .methods import same_rows
from .scoring import FINAL, is_masked, unit_of

_FORM = ".3f"
_NOTABLE = 0.005  # the least share of rows that is worth a sentence
_ANOTHER_STORY = 0.1  # how far the share correct must fall on the unseen rows to be said first
_MOST_TOLD = 3
Scores = dict[Cell, pd.Series]


class _Kind(NamedTuple):
    """Cells of one kind have scores that can stand in one range."""

    metric: str
    title: str


_CORRECT = _Kind("correct", "Share of test rows correct")


class _Told(NamedTuple):
    first: str  # what must come before the verdict
    verdict: str
    result: str
    held_out: str
    memory: str
    control: str
    baseline: str


def answer(results: Results) -> Answer:
    kinds = {cell: _kind(results, cell) for cell in results.cells}
    present = sorted(set(kinds.values()))
    cells = {kind: [cell for cell in kinds if kinds[cell] == kind] for kind in present}
    parts = zip(*(_scores(results, kind, cells[kind]) for kind in present), strict=True)
    told = _Told(*(sentences(*each) for each in parts))
    on_pairs, pair_scores = pairs.BASELINES.told(results)
    on_classes, class_scores = classes.BASELINES.told(results)
    points = {
        "Result": told.result,
        "Held out": told.held_out,
        "Memory": told.memory,
        "Control": told.control,
        "Without a model": told.baseline,
        "Minimal pairs": pair_scores,
        "Classes of words": class_scores,
        "Caution": sentences(*_cautions(results)),
    }
    metric, title = present[0]
    ours = {cell: by_seed(results.cells[cell], "all", metric) for cell in cells[present[0]]}
    theirs = {
        words: _on(results, dict.fromkeys(ours, "all"), name) for name, words in BASELINES[metric].items()
    }
    plot = cell_strips(results, {"the model": ours}, title, baselines=theirs)
    return Answer(sentences(told.first, told.verdict, on_pairs, on_classes), points, plot)


def _kind(results: Results, cell: Cell) -> _Kind:
    if main_metric(results.cells[cell]) == "correct":
        return _CORRECT
    job = results.plan.cells[cell]
    if is_masked(job):
        return _Kind("loss", f"Loss on the test rows’ hidden {unit_of(job)}s")
    if unit_of(job) == "character":
        return _Kind("loss", "Loss on the test rows’ characters")
    return _Kind("loss", "Loss on the test rows")


def _on(results: Results, groups: dict[Cell, str], metric: str) -> Scores:
    """Each cell's scores on its own group, where it has any."""
    scores = {cell: by_seed(results.cells[cell], group, metric) for cell, group in groups.items()}
    return {cell: own for cell, own in scores.items() if len(own)}


def _matched(results: Results, groups: dict[Cell, str], metric: str) -> list[Cell]:
    """The cells in which some baseline does as well as the model."""
    ours = _on(results, groups, metric)
    sign = 1 if metric == "correct" else -1
    theirs = [_on(results, groups, name) for name in BASELINES[metric]]
    return [
        cell
        for cell in ours
        if any(sign * (ours[cell].mean() - own[cell].mean()) <= AS_WELL for own in theirs if cell in own)
    ]


def _beside(results: Results, groups: dict[Cell, str], kind: _Kind, rows: str) -> list[str]:
    """Such as "lookup scores 0.52", for each baseline that was measured."""
    theirs = {words: _on(results, groups, name) for name, words in BASELINES[kind.metric].items()}
    return [
        f"{words} scores {cite_cells(results, f'{kind.title}{rows}, {words}', own, _FORM)}"
        for words, own in theirs.items()
        if own
    ]


def _scores(results: Results, kind: _Kind, cells: list[Cell]) -> _Told:
    real = without_controls(results, cells)
    whole = dict.fromkeys(real, "all")
    ours = _on(results, whole, kind.metric)
    score = cite_cells(results, kind.title, ours, _FORM)
    detail = seed_range(ours[real[0]], _FORM) if len(real) == 1 else f" in the {len(real):,} conditions"
    result = f"Over {results.seeds}, the {kind.title.lower()} is {score}{detail}."
    beside = _beside(results, whole, kind, "")
    matched = _matched(results, whole, kind.metric)
    if not beside:
        verdict = f"The {kind.title.lower()} is {score}."
    elif matched:
        verdict = f"On the test rows, a baseline does as well as the model{_where(results, matched, real)}."
    else:
        doing = "answers" if kind == _CORRECT else "predicts"
        verdict = f"On average, the model {doing} the test rows better than every baseline does."
    first, memory = _memory(results, kind, real, matched)
    first = sentences(*_mostly_unknown(results, real), first)
    on_held_out, held_out = _held_out(results, kind, real)
    baseline = f"For comparison, {listed(beside)}." if beside else ""
    control = _control(results, kind, real)
    return _Told(first, sentences(verdict, on_held_out), result, held_out, memory, control, baseline)


def _mostly_unknown(results: Results, real: list[Cell]) -> Iterator[str]:
    for split in FINAL:
        unknown = {cell: results.plan.cells[cell].found.get("unknown", {}).get(split) for cell in real}
        if cells := [cell for cell, own in unknown.items() if own and own["rows"] > 0.5]:
            yield (
                f"Most {IN_WORDS[split]} rows{_where(results, cells, real)} have a token that training "
                "never had, so a low score there is no failure to generalise."
            )


def _where(results: Results, some: list[Cell], every: list[Cell]) -> str:
    return f" on {listed((results.names[cell] for cell in some), most=3)}" if len(some) < len(every) else ""


def _control(results: Results, kind: _Kind, real: list[Cell]) -> str:
    untrained = {cell: by_seed(results.cells[cell], "all", kind.metric, 0) for cell in real}
    before = {cell: own for cell, own in untrained.items() if len(own)}
    controls = [shuffled(cell) for cell in real if shuffled(cell) in results.cells]
    mixed = _on(results, dict.fromkeys(controls, "all"), kind.metric)
    return sentences(
        before
        and f"Before training it is {cite_cells(results, f'{kind.title}, before training', before, _FORM)}.",
        mixed
        and "A model that is trained and tested on shuffled tokens has "
        f"{cite_cells(results, kind.title, mixed, _FORM)}.",
    )


def _held_out(results: Results, kind: _Kind, real: list[Cell]) -> tuple[str, str]:
    """A verdict and its figures."""
    groups = {cell: label for cell in real if (label := results.plan.cells[cell].found.get(HELD_OUT))}
    if not (ours := _on(results, groups, kind.metric)):
        return "", ""
    labels = listed(dict.fromkeys(groups.values()), most=3)
    score = cite_cells(results, f"{kind.title}, held out", ours, _FORM)
    beside = _beside(results, groups, kind, ", held out")
    figures = sentences(
        f"On the rows of {labels}, which were kept from training, the model scores {score}.",
        beside and f"For comparison, {listed(beside)}.",
    )
    if matched := _matched(results, groups, kind.metric):
        where = _where(results, matched, list(groups))
        return f"On the held-out rows, a baseline does as well as the model{where}.", figures
    return "On the held-out rows, it is ahead of every baseline." if beside else "", figures


def _memory(results: Results, kind: _Kind, real: list[Cell], matched: list[Cell]) -> tuple[str, str]:
    """What to say first if the unseen rows tell another story, and the figures."""
    shares = _on(results, dict.fromkeys(real, "corpus"), "test_overlap")
    shares = {cell: own for cell, own in shares.items() if own.mean() >= _NOTABLE}
    if not shares:
        return "", ""
    share = cite_cells(results, "Share of the test rows that were trained on", shares, ".0%")
    opening = f"{share} of the test rows were trained on, and for those memory is enough."
    found = {cell: results.plan.cells[cell].found for cell in shares}
    groups = {cell: own["memory"][1] for cell, own in found.items() if "memory" in own}
    unseen = _on(results, groups, kind.metric)
    if not unseen:
        if all(own.mean() == 1 for own in shares.values()):
            return "Every test row was trained on, so nothing here shows generalisation.", opening
        return "", opening
    score = cite_cells(results, f"{kind.title}, unseen", unseen, _FORM)
    beside = _beside(results, groups, kind, ", unseen")
    figures = sentences(
        f"{opening} On the unseen rows, the model scores {score}.", beside and f"There, {listed(beside)}."
    )
    whole = _on(results, dict.fromkeys(unseen, "all"), kind.metric)
    fallen = [cell for cell in unseen if whole[cell].mean() - unseen[cell].mean() >= _ANOTHER_STORY]
    only_there = [cell for cell in _matched(results, groups, kind.metric) if cell not in matched]
    if only_there:
        story = f"a baseline does as well as the model{_where(results, only_there, real)}"
    elif fallen and kind == _CORRECT:
        own = cite_cells(results, f"{kind.title}, unseen", {cell: unseen[cell] for cell in fallen}, _FORM)
        story = f"the share correct is only {own}{_where(results, fallen, real)}"
    else:
        return "", figures
    return f"On the test rows that training never saw, {story}. What follows is for all test rows.", figures


def _cautions(results: Results) -> Iterator[str]:
    plan = results.plan
    yield from list(unknown_tokens(plan.jobs))[:_MOST_TOLD]
    if has_earlier_sampling(plan):
        yield (
            "These runs are from an earlier release, which had no lookup, and took the commonest target of "
            "all training rows for every group. Run the study again for the stronger baselines."
        )
    yield _filtered(results)
    if telling := dict.fromkeys(
        group for job in plan.cells.values() for group in job.found.get("telling", ())
    ):
        yield (
            f"In training, each of the groups {listed(telling, most=_MOST_TOLD)} has just one target, so the "
            "baselines do not use them. No single token shows which of them a row is in."
        )
    shares = each_cell(results, "all", "pairs_seen")
    real = without_controls(results, shares)
    if shares := {cell: shares[cell] for cell in real if shares[cell].mean() >= _NOTABLE}:
        share = cite_cells(results, "Share of the pairs’ good sentences that were trained on", shares, ".0%")
        yield f"{share} of the pairs’ good sentences were trained on, and for those memory is enough."
    if same_rows(results):
        yield "All seeds have the same rows, so the tests speak of those rows alone."
    if not plan.settings.contrast:
        yield "The study file has no [[contrast]], so no conditions or groups were compared."


def _filtered(results: Results) -> str:
    """How far `overlap = false` moved the test rows from the language that was trained on."""
    cells = [
        cell for cell in results.cells if results.plan.cells[cell].corpus_settings.get("overlap") is False
    ]
    if not cells:
        return ""
    groups = dict.fromkeys(without_controls(results, cells), "corpus")
    dropped, tested, trained = (
        _on(results, groups, name) for name in ("test_dropped", "test_tokens", "tokens")
    )
    leaning = "Rows that were trained on were kept out of the test, so it leans toward rare and long rows."
    if not dropped:
        return leaning
    return (
        f"{leaning} That left out {cite_cells(results, 'Share of the test rows left out', dropped, '.0%')} "
        f"of the rows drawn for it. A test row has {cite_cells(results, 'Test row length', tested, '.1f')} "
        f"tokens on average, and a training row {cite_cells(results, 'Training row length', trained, '.1f')}."
    )
