"""What qualifies the scores of a user's own study."""

from collections.abc import Iterator

from formsense.studies.builtin.custom.cautions import switches_left_behind, unknown_tokens
from formsense.studies.records.results import Results
from formsense.studies.records.row_sets import in_words
from formsense.studies.report.scores import where
from formsense.studies.report.text import capital, cite_cells, each_cell, listed

from .methods import same_rows

_NOTABLE = 0.005  # the least share of rows that is worth a sentence
_MOST_TOLD = 3


def mostly_unknown(real: Results) -> Iterator[str]:
    for split in dict.fromkeys(split for job in real.plan.cells.values() for split in job.found["unknown"]):
        unknown = {cell: real.plan.cells[cell].found["unknown"].get(split) for cell in real.cells}
        if cells := [cell for cell, own in unknown.items() if own and own["rows"] > 0.5]:
            yield (
                f"Most {in_words(split)} rows{where(real, cells, real.cells)} have a token that training "
                "never had, so a low score there is no failure to generalise."
            )


def cautions(results: Results, real: Results) -> Iterator[str]:
    plan = results.plan
    yield from list(unknown_tokens(plan.jobs))[:_MOST_TOLD]
    yield from map(capital, switches_left_behind(plan.jobs))
    yield _filtered(real)
    if telling := dict.fromkeys(group for job in plan.cells.values() for group in job.found["telling"]):
        yield (
            f"In training, each of the groups {listed(telling, most=_MOST_TOLD)} has just one target, so the "
            "baselines do not use them. No single token shows which of them a row is in."
        )
    shares = each_cell(real, "all", "pairs_seen")
    if shares := {cell: own for cell, own in shares.items() if own.mean() >= _NOTABLE}:
        share = cite_cells(results, "Share of the pairs’ good sentences that were trained on", shares, ".0%")
        yield f"{share} of the pairs’ good sentences were trained on, and for those memory is enough."
    if same_rows(results):
        yield "All seeds have the same rows, so the tests speak of those rows alone."
    if not plan.settings.contrast:
        yield "The study file has no [[contrast]], so no conditions or groups were compared."


def _filtered(real: Results) -> str:
    """How far `overlap = false` moved the test rows from the language that was trained on."""
    cells = [cell for cell in real.cells if real.plan.cells[cell].corpus_settings.get("overlap") is False]
    if not cells:
        return ""
    leaning = "Rows that were trained on were kept out of the test, so it leans toward rare and long rows."
    own = real.only(cells)
    if not each_cell(own, "corpus", "test_dropped"):
        return leaning

    def cited(label: str, metric: str, form: str) -> str:
        return cite_cells(real, label, each_cell(own, "corpus", metric), form)

    return (
        f"{leaning} That left out {cited('Share of the test rows left out', 'test_dropped', '.0%')} of the "
        f"rows drawn for it. A test row has {cited('Test row length', 'test_tokens', '.1f')} tokens on "
        f"average, and a training row {cited('Training row length', 'tokens', '.1f')}."
    )
