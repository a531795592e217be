"""What an answer says of how far training got, before it compares anything."""

from collections import defaultdict
from collections.abc import Collection, Iterable

import pandas as pd

from formsense.trainers.errors import DIVERGED

from ..contrasts.learning import Learning, learning
from ..records.display import Plot
from ..records.plan import Cell
from ..records.results import Results
from .strips import cell_strips
from .text import cite_cells, counted, named, number, sentences

_SAME_LANGUAGE = ("", "unseen")
_ENDINGS = {"cut-short": "still learning", "": "not recorded"}
Found = dict[Cell, Learning]


def _by_state(results: Results, cells: Iterable[Cell]) -> dict[str, Found]:
    found = defaultdict[str, Found](dict)
    for cell in cells:
        own = learning(results, cell)
        is_control = results.plan.cells[cell].corpus_settings.get("control")
        if own.state == "still learning" or not is_control:  # which is not meant to be learned
            found[own.state][cell] = own
    return found


def _where(results: Results, cells: Collection[Cell]) -> str:
    if len(cells) == len(results.plan.cells):
        return ""
    return f" ({named(results, cells, results.plan.cells)})"


def _correct(results: Results, found: Found) -> str:
    scores = {cell: own.correct for cell, own in found.items() if own.correct is not None}
    return cite_cells(results, "Share of test rows correct", scores, ".3f") if scores else ""


def _steps(results: Results, cells: Collection[Cell]) -> str:
    steps = results.runs["steps"][[job.cell in cells for job in results.plan.jobs]]
    return " to ".join(dict.fromkeys(number(each, ",.0f") for each in (steps.min(), steps.max())))


def _endings(results: Results, cells: Collection[Cell]) -> list[str]:
    """Of each run that is done, which counts once however many cells it stands in."""
    done = (job for job in results.plan.jobs if job.cell in cells and job.seed in results.endings[job.cell])
    return list({job.result: results.endings[job.cell][job.seed] for job in done}.values())


def cut_short(results: Results, cells: Collection[Cell]) -> str:
    """Nothing if all their runs finished."""
    cut = [cell for cell in cells if "cut-short" in results.endings[cell].values()]
    if not cut:
        return ""
    endings = _endings(results, cut)
    return (
        f"Still learning{_where(results, cut)}: {endings.count('cut-short')} of "
        f"{counted(len(endings), 'run')} reached the limit on training, at {_steps(results, cut)} steps, "
        "before validation loss had levelled off."
    )


def failures(results: Results, cells: Iterable[Cell]) -> str:
    """Of the models that did finish, on the language that they were trained on."""
    found = _by_state(results, cells)
    parts = []
    if unlearned := found["not learned"]:
        how = "predicts far worse than a baseline"
        if score := _correct(results, unlearned):
            how = (
                f"gets {score} of the test rows right. On new rows it does little or no better than guessing"
            )
        where = _where(results, unlearned)
        parts.append(f"Not learned{where}: training had stopped helping, and the model {how}.")
    own = {
        cell: each for cell, each in found["did not generalise"].items() if each.failed_on in _SAME_LANGUAGE
    }
    return sentences(*parts, _not_generalised(results, own))


def failures_beyond(results: Results) -> str:
    """On held-out rows and named sets."""
    found = _by_state(results, results.cells)["did not generalise"]
    return _not_generalised(
        results, {cell: own for cell, own in found.items() if own.failed_on not in _SAME_LANGUAGE}
    )


def _not_generalised(results: Results, found: Found) -> str:
    kinds = defaultdict[str, Found](dict)
    for cell, own in found.items():
        kinds[own.failed_on][cell] = own
    parts = []
    for kind, cells_of_kind in kinds.items():
        score = _correct(results, cells_of_kind)
        how = f"fits its training rows, but gets only {score} of the test rows right"
        if there := {cell: own.there for cell, own in cells_of_kind.items() if own.there is not None}:
            low = cite_cells(results, f"Share of {kind} rows correct", there, ".3f")
            how = f"gets {score} of the test rows right, but only {low} of the {kind} ones"
        parts.append(f"Learned, but did not generalise{_where(results, cells_of_kind)}: the model {how}.")
    return sentences(*parts)


def diverged(results: Results, cells: Collection[Cell]) -> str:
    failed = [
        job.cell
        for job, error in zip(results.plan.jobs, results.runs["error"], strict=True)
        if job.cell in cells and error.startswith(DIVERGED)
    ]
    if not failed:
        return ""
    where = _where(results, dict.fromkeys(failed))
    return (
        f"Training diverged in {counted(len(failed), 'run')}{where}: the loss blew up. Such a run has no "
        "score, and is in no test. Try a lower learning_rate."
    )


def before_the_answer(results: Results) -> str:
    unfinished = _by_state(results, results.cells)["still learning"]
    return sentences(
        diverged(results, results.plan.cells),
        cut_short(results, unfinished),
        bool(unfinished) and "What follows may change with more training.",
        failures(results, results.cells),
    )


def how_training_went(results: Results) -> str:
    endings = _endings(results, results.cells)
    finished = sum(ending not in ("cut-short", "") for ending in endings)
    parts = [f"The runs had {_steps(results, results.cells)} steps."]
    if all(endings):
        parts.append(f"{finished} of {counted(len(endings), 'run')} had finished learning by then.")
    if perfect := _by_state(results, results.cells)["at ceiling"]:
        score = _correct(results, perfect)
        parts.append(f"At ceiling{_where(results, perfect)}: the model gets {score} of the test rows right.")
    return sentences(*parts)


def training_plot(results: Results) -> Plot:
    series: dict[str, dict[Cell, pd.Series]] = {}
    steps = {
        (job.cell, job.seed): own for job, own in zip(results.plan.jobs, results.runs["steps"], strict=True)
    }
    for cell, endings in results.endings.items():
        by_kind = defaultdict[str, dict[int, float]](dict)
        for seed, ending in endings.items():
            by_kind[_ENDINGS.get(ending, "finished")][seed] = steps[cell, seed]
        for kind, own in by_kind.items():
            series.setdefault(kind, {})[cell] = pd.Series(own)
    return cell_strips(results, series, "Step at which training ended", legend=True)
