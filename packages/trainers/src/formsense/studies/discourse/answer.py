"""The discourse study's opening answer: which rungs each learner reaches."""

from collections import defaultdict
from collections.abc import Sequence

import pandas as pd

from ..comparisons import AS_WELL
from ..instrument import Answer, Plot
from ..plan import CELL, Cell
from ..report.panels import tidy
from ..report.strips import Row, strips
from ..report.text import cite_cells, each_cell, listed, sentences
from ..results import Results, by_seed
from .design import CONTROL, DESCRIPTIONS, EVALUATION
from .instruments import classes, composition, interventions, tables
from .ladder import FAILED, PASSED, PHRASES, UNMEASURED, Test

QUESTION = "Does a model that sees only texts learn what the connectives mean?"
RUNGS: dict[str, Sequence[Test]] = {
    "1": [classes.TEST],
    "2": [tables.TEST],
    "3": composition.TESTS,
    "4": [interventions.TEST],
}
_TESTS = [test for own in RUNGS.values() for test in own]
_LADDER = (
    "There are four rungs of evidence. The model (1) sorts the synonyms into classes, (2) follows each "
    "connective’s truth table, (3) does so in formulas of unseen forms, and (4) holds a subformula’s truth "
    "value in a state that decides its answer. It passes a rung if it beats that rung’s controls and "
    "baselines."
)
_MOST_TOLD, _MOST_DRAWN = 4, 2
_UNTRAINED, _BASELINE = "untrained model", "best baseline to beat"


def _rungs(numbers: list[str]) -> str:
    return f"rung{'s' if len(numbers) > 1 else ''} {listed(numbers)}"


def _outcomes(results: Results, cell: Cell) -> dict[str, set[str]]:
    return {
        rung: {test.outcome(results, cell) for test in tests} - {UNMEASURED} or {FAILED}
        for rung, tests in RUNGS.items()
    }


def _reached(results: Results, cell: Cell) -> str:
    outcomes = _outcomes(results, cell)
    passed = [rung for rung, own in outcomes.items() if own == {PASSED}]
    ahead = [rung for rung, own in outcomes.items() if FAILED not in own and rung not in passed]
    first = classes.TEST.gaps(results, cell)
    counted = FAILED in outcomes["1"] and first and first["untrained"].mean() > AS_WELL
    parts = [
        counted and "reaches rung 1, though no better than counting does",
        passed and f"passes {_rungs(passed)}",
        ahead and f"is ahead on {_rungs(ahead)}, which is not confirmed",
    ]
    return ", and ".join(map(str, filter(None, parts))) or "passes no rung"


def _told(results: Results, cells: list[Cell]) -> str:
    alike = defaultdict(list)
    for cell in cells:
        alike[_reached(results, cell)].append(f"“{results.names[cell]}”")
    return " ".join(
        f"On {listed(names, most=_MOST_TOLD)}, the model {what}." for what, names in alike.items()
    )


def _scores(results: Results, cells: list[Cell]) -> str:
    parts = []
    for test in _TESTS:
        if own := {
            cell: seeds for cell, seeds in each_cell(results, "all", test.metric).items() if cell in cells
        }:
            parts.append(f"{cite_cells(results, test.title, own)} on {test.title.partition(', ')[2]}")
    return listed(parts) if parts else ""


def _without_a_model(results: Results, cells: list[Cell]) -> str:
    parts = []
    for test, name in (
        (classes.TEST, "frequency"),
        (tables.TEST, "memory"),
        (composition.TIED, "weighted"),
        (composition.REVERSED, "parts"),
        (composition.EXCHANGED, "parts"),
    ):
        if own := {
            c: seeds for c, seeds in each_cell(results, "all", f"{test.metric}_{name}").items() if c in cells
        }:
            score = cite_cells(results, f"{test.title}, {PHRASES[name]}", own)
            parts.append(f"On {test.title.partition(', ')[2]}, {PHRASES[name]} scores {score}.")
    return " ".join(parts)


def answer(results: Results) -> Answer:
    control, taught = ([cell for cell in results.cells if cell[0] == name] for name in (CONTROL, EVALUATION))
    alone = [cell for cell in results.cells if cell not in (*control, *taught)]
    progress = each_cell(results, "test", "progress")
    way = progress and cite_cells(results, "Share of the way to the ideal loss", progress, ".0%")
    unconfirmed = any("not confirmed" in _reached(results, cell) for cell in (*alone, *taught))
    ahead_on_3 = any(FAILED not in _outcomes(results, cell)["3"] for cell in alone)
    points = {
        "The rungs": _LADDER,
        "Result": alone and f"From form alone, the model scores {_scores(results, alone)}.",
        "Control": f"Trained on the control corpus, it scores {_scores(results, control)}."
        if control
        else "The control corpus has not been run, and rungs 2 and 3 cannot be passed without it.",
        "Positive control": taught and f"{_told(results, taught)} It scores {_scores(results, taught)}.",
        "Without a model": _without_a_model(results, alone or taught),
        "Caution": sentences(
            ahead_on_3 and composition.LIMIT,
            progress
            and f"The model’s loss is {way} of the way from that of a learner that ignores context to the "
            "ideal one. The further it is from 100%, the less a failure says.",
            unconfirmed
            and f"A lead is confirmed only by a test across seeds, and this study has {results.seeds}.",
        ),
    }
    verdict = _told(results, alone) or "This run has no corpus with a speaker, so it cannot say."
    return Answer(verdict, {label: str(text) for label, text in points.items() if text}, _plot(results))


def _row(results: Results, test: Test, cells: list[Cell]) -> dict[str, pd.Series]:
    """Each corpus's seeds. The baselines are those of the first corpus."""
    found = {cell[0]: by_seed(results.cells[cell], "all", test.metric) for cell in cells}
    for cell in [cell for cell in cells if len(found[cell[0]])][:1]:
        theirs = {
            name: by_seed(results.cells[cell], "all", f"{test.metric}_{name}")
            for name in test.must_beat
            if name != "control"
        }
        found[_UNTRAINED] = theirs.pop("untrained")
        found[_BASELINE] = max(theirs.values(), key=pd.Series.mean)
    return found


def _plot(results: Results) -> Plot:
    learners = list(dict.fromkeys(cell[1:] for cell in results.cells))
    rows: list[Row] = []
    points = []
    for test in _TESTS:
        for learner in learners[:_MOST_DRAWN]:
            cells = [cell for name in DESCRIPTIONS if (cell := (name, *learner)) in results.cells]
            found = _row(results, test, cells)
            label = (
                " ".join([test.title.removeprefix("Rung ").replace(",", ".") + ",", *learner])
                if len(learners) > 1
                else test.title
            )
            if any(map(len, found.values())):
                rows.append((label.strip(), {name: list(own) for name, own in found.items()}))
            points += [
                ("", *learner, seed, name, test.metric, value)
                for name, own in found.items()
                for seed, value in own.items()
            ]
    data = tidy(pd.DataFrame(points, columns=[*CELL, "seed", "group", "metric", "value"]))
    caption = sentences(
        "A point is one seed, and a bar their mean. Rung 4 has only the runs that were searched.",
        len(learners) > _MOST_DRAWN
        and f"These are {_MOST_DRAWN} of the {len(learners)} models and settings.",
    )
    return Plot(
        strips(rows, "Score", baselines=[_UNTRAINED, _BASELINE]),
        data.rename(columns={"group": "series"}),
        caption,
    )
