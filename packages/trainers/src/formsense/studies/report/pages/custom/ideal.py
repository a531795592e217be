"""What the report says and shows of the ideal learner."""

from collections.abc import Iterator

from formsense.studies.measures.rows import EXCESS, FLOOR
from formsense.studies.records.display import Block
from formsense.studies.records.results import Results
from formsense.studies.report.curves import curve_plots
from formsense.studies.report.scores import where
from formsense.studies.report.strips import cell_strips
from formsense.studies.report.text import cite_cells, each_cell, mean_of, sentences, spread

_FORM = ".3f"
_BEATEN = 3  # standard errors


def in_words(results: Results) -> str:
    parts = []
    if excess := each_cell(results, "all", EXCESS.name):
        floors = cite_cells(
            results, "Loss of the ideal learner", each_cell(results, "all", "loss_ideal"), _FORM
        )
        rival = each_cell(results, "all", f"{EXCESS.name}_ngram")
        parts += [
            f"The ideal learner’s loss on the test rows{where(results, list(excess), results.cells)} is "
            f"{floors}, and the model’s excess loss is {cite_cells(results, 'Excess loss', excess, _FORM)}.",
            rival
            and f"That of the n-gram model is {cite_cells(results, 'Excess loss, n-gram', rival, _FORM)}.",
        ]
        if beaten := [
            cell for cell, own in excess.items() if len(own) > 3 and -own.mean() > _BEATEN * own.sem()
        ]:
            parts.append(
                f"The model is ahead of the ideal learner{where(results, beaten, results.cells)} by more "
                "than luck would explain, so check each row’s log_probability."
            )
    reasons = {cell: results.plan.cells[cell].found.get("no_ideal") for cell in results.cells}
    for reason in filter(None, dict.fromkeys(reasons.values())):
        cells = [cell for cell in reasons if reasons[cell] == reason]
        parts.append(f"There is no ideal learner{where(results, cells, results.cells)}, since {reason}.")
    return sentences(*parts)


def blocks(results: Results) -> Iterator[Block]:
    if not (excess := each_cell(results, "all", EXCESS.name)):
        return
    own = results.only(excess)
    floor = {"ideal learner": ("corpus", FLOOR.name)}
    curves, note = curve_plots(own, "loss", {"all": "model"}, "Validation loss", floor, zoomed=False)
    rivals = {"n-gram model": f"{EXCESS.name}_ngram"}
    theirs = {words: scores for words, name in rivals.items() if (scores := each_cell(own, "all", name))}
    strips = cell_strips(
        own,
        {"trained model": excess},
        "Excess loss on the test rows",
        baselines=theirs,
        line=(0, "ideal learner"),
    )
    rows = [
        [
            results.names[cell],
            *(mean_of(own.cells[cell], "all", name, _FORM) for name in ("loss", "loss_ideal")),
            spread(scores, _FORM),
            mean_of(own.cells[cell], "all", f"{EXCESS.name}_ngram", _FORM),
        ]
        for cell, scores in excess.items()
    ]
    text = sentences(
        "Languages differ in how predictable they are, so their losses cannot be compared, while their "
        f"excess losses can. The table has means on the test rows over {results.seeds}, in nats a token.",
        note,
    )
    columns = "Condition", "Model’s loss", "Ideal learner’s", "Excess loss", "The n-gram model’s excess"
    yield Block("Above the ideal learner", text, [strips, *curves], columns, rows)
