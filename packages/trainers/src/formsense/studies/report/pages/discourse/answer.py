"""The discourse study's opening answer: which rungs each learner reaches."""

from collections import defaultdict

import pandas as pd

from formsense.studies.builtin.discourse.claims import RUNGS
from formsense.studies.builtin.discourse.design import CONTROL, EVALUATION, NAMES
from formsense.studies.contrasts.standing import Standing, doing_as_well, standing
from formsense.studies.records.display import Answer, Plot
from formsense.studies.records.plan import CELL, Cell
from formsense.studies.records.results import Results
from formsense.studies.report.panels import tidy
from formsense.studies.report.scores import declared, scores_of
from formsense.studies.report.strips import Row, strips
from formsense.studies.report.text import cite_cells, each_cell, listed, sentences

_LADDER = (
    "There are four rungs of evidence. The model (1) sorts the synonyms into classes, (2) follows each "
    "connective’s truth table, (3) does so in formulas of unseen forms, and (4) holds a subformula’s truth "
    "value in a state that decides its answer. It passes a rung if it beats that rung’s controls and "
    "baselines."
)

LIMIT = (
    "Passing rung 3 is evidence, but no proof, that a model judges a formula’s two main parts separately and "
    "joins them by its connective. It does not show that every step inside the parts is worked out."
)

_TESTS = list(RUNGS.values())
# For each test, the baseline that shows best what it can be passed by.
_TELLING = {
    "classes": "frequency",
    "truth_table": "memory",
    "composed": "parts",
}
_MOST_TOLD = 4
_MOST_DRAWN = 2
_UNTRAINED = "untrained model"
_BASELINE = "best baseline to beat"


def _rungs(numbers: list[str]) -> str:
    return f"rung{'s' if len(numbers) > 1 else ''} {listed(numbers)}"


def _standing(results: Results, cell: Cell, rung: str) -> Standing:
    """Some languages have no items for a test."""
    own = standing(results, cell, RUNGS[rung])
    return "matched" if own == "unmeasured" else own


def _reached(results: Results, cell: Cell) -> str:
    standings = {rung: _standing(results, cell, rung) for rung in RUNGS}
    passed = [rung for rung, own in standings.items() if own == "beats"]
    ahead = [rung for rung, own in standings.items() if own == "ahead"]
    parts = []
    if metric := results.headlines.get("classes", {}).get(cell):
        as_good = [each.name for each in doing_as_well(results, cell, metric, "all")]
        if as_good and "untrained" not in as_good:
            parts.append("reaches rung 1, though no better than counting does")
    if passed:
        parts.append(f"passes {_rungs(passed)}")
    if ahead:
        parts.append(f"is ahead on {_rungs(ahead)}, which is not confirmed")
    return ", and ".join(parts) or "passes no rung"


def _told(results: Results, cells: list[Cell]) -> str:
    alike = defaultdict(list)
    for cell in cells:
        alike[_reached(results, cell)].append(f"“{results.names[cell]}”")
    return " ".join(
        f"On {listed(names, most=_MOST_TOLD)}, the model {what}." for what, names in alike.items()
    )


def _scores(results: Results, cells: list[Cell]) -> str:
    own = results.only(cells)
    parts = []
    for key in (key for key in _TESTS if key in own.headlines):
        title = declared(own, key).title
        parts.append(f"{cite_cells(results, title, scores_of(own, key))} on {title.partition(', ')[2]}")
    return listed(parts) if parts else ""


def _without_a_model(results: Results, cells: list[Cell]) -> str:
    own = results.only(cells)
    parts = []
    for key, name in _TELLING.items():
        if scores := scores_of(own, key, name):
            metric = declared(own, key)
            words = metric.beside[name].words
            score = cite_cells(results, f"{metric.title}, {words}", scores)
            parts.append(f"On {metric.title.partition(', ')[2]}, {words} scores {score}.")
    return " ".join(parts)


def answer(results: Results) -> Answer:
    control, taught = ([cell for cell in results.cells if cell[0] == name] for name in (CONTROL, EVALUATION))
    alone = [cell for cell in results.cells if cell not in (*control, *taught)]
    progress = each_cell(results, "test", "progress")
    way = progress and cite_cells(results, "Share of the way to the ideal loss", progress, ".0%")
    unconfirmed = any(
        _standing(results, cell, rung) == "ahead" for cell in (*alone, *taught) for rung in RUNGS
    )
    ahead_on_3 = any(_standing(results, cell, "3") != "matched" for cell in alone)
    points = {
        "The rungs": _LADDER,
        "Result": alone and f"From form alone, the model scores {_scores(results, alone)}.",
        "Control": f"Trained on the control corpus, it scores {_scores(results, control)}."
        if control
        else "The control corpus has not been run, and rungs 2 and 3 cannot be passed without it.",
        "Positive control": taught and f"{_told(results, taught)} It scores {_scores(results, taught)}.",
        "Without a model": _without_a_model(results, alone or taught),
        "Caution": sentences(
            ahead_on_3 and LIMIT,
            progress
            and f"The model’s loss is {way} of the way from that of a learner that ignores context to the "
            "ideal one. The further it is from 100%, the less a failure says.",
            unconfirmed
            and f"A lead is confirmed only by a test across seeds, and this study has {results.seeds}.",
        ),
    }
    verdict = _told(results, alone) or "No run on a corpus with a speaker has finished, so this cannot say."
    return Answer(verdict, {label: str(text) for label, text in points.items() if text}, _plot(results))


def _row(results: Results, key: str, cells: list[Cell]) -> dict[str, pd.Series]:
    """Each corpus's seeds. The baselines are those of the first corpus that is tested against them."""
    ours = scores_of(results, key)
    found = {cell[0]: ours[cell] for cell in cells if cell in ours}
    for cell in [cell for cell in cells if cell in ours and results.claims_on[cell, key]][:1]:
        rivals = [each.match.b.baseline for each in results.claims_on[cell, key] if not each.problem]
        theirs = {each.name: scores_of(results, key, each.name)[cell] for each in rivals if each}
        found[_UNTRAINED] = theirs.pop("untrained")
        found[_BASELINE] = max(theirs.values(), key=pd.Series.mean)
    return found


def _plot(results: Results) -> Plot:
    learners = list(dict.fromkeys(cell[1:] for cell in results.cells))
    rows: list[Row] = []
    points = []
    for key in (key for key in _TESTS if key in results.headlines):
        for learner in learners[:_MOST_DRAWN]:
            found = _row(results, key, [(name, *learner) for name in NAMES])
            label = declared(results, key).title
            if len(learners) > 1:
                label = f"{label.removeprefix('Rung ').replace(',', '.')}, {sentences(*learner)}"
            if found:
                rows.append((label, {name: list(own) for name, own in found.items()}))
            for name, own in found.items():
                points += [("", *learner, seed, name, key, value) for seed, value in own.items()]
    data = tidy(pd.DataFrame(points, columns=[*CELL, "seed", "group", "metric", "value"]))
    caption = sentences(
        "A point is one seed, and a bar their mean. Rung 4 has only the runs that were searched.",
        len(learners) > _MOST_DRAWN
        and f"These are {_MOST_DRAWN} of the {len(learners)} models and settings.",
    )
    figure = strips(rows, "Score", baselines=[_UNTRAINED, _BASELINE])
    return Plot(figure, data.rename(columns={"group": "series"}), caption)
