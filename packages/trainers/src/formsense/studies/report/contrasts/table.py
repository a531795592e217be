"""The table of all contrasts."""

from collections.abc import Iterator
from typing import Any

from formsense.studies.records.display import Block
from formsense.studies.records.results import Results
from formsense.studies.report.comparisons import asked, measure_in_words, no_test
from formsense.studies.report.panels import MOST_CELLS
from formsense.studies.report.text import sentences

from .figures import curves_plot
from .words import MOST_TOLD, advice, by_name, figures_of, form_of, outcome_of


def contrast_blocks(results: Results) -> Iterator[Block]:
    rows: list[list[Any]] = []
    curves = []
    for name, own in by_name(results).items():
        late = "" if own[0].declared else " (not declared before the first result)"
        tested = next((each for each in own if not each.problem), None)
        measure = f", in {measure_in_words(tested)}" if tested else ""
        measure += f", on the {tested.row_set} rows" if tested and tested.row_set else ""
        rows.append([f"{name}: {asked(own[0])}{measure}{late}"])
        form = next((form_of(results, each) for each in own if not each.problem), "")
        for each in own:
            if each.problem:
                rows.append([each.match.rest or "all", *"––––––", f"Not tested, since {each.problem}"])
                continue
            outcome = sentences(f"{outcome_of(each).capitalize()}.", no_test(each.test), advice(each))
            rows.append(
                [each.match.rest or "all", each.test.comparison.seeds, *figures_of(each, form), outcome]
            )
        curves += [each for each in own if each.curves and not each.match.a.parts][:MOST_TOLD]
    if rows:
        columns = "Condition", "Seeds", "First", "Second", "Gap", "Interval", "Corrected p", "Outcome"
        yield Block(
            "Contrasts", _method(results), [curves_plot(each) for each in curves[:MOST_CELLS]], columns, rows
        )


def _method(results: Results) -> str:
    every = results.contrasts
    tests = sum(2 if each.match.contrast.margin else 1 for each in every)
    return sentences(
        "The gap is the first side’s mean minus the second’s.",
        any(each.match.over for each in every)
        and "Where a contrast averages over settings, each seed gives one mean for each side.",
        any(each.match.along for each in every)
        and "For a trend, a straight line is fitted to each seed’s runs, and the gap is the mean "
        "of their slopes.",
        any(each.match.paired and not each.match.along for each in every)
        and "Where the two sides of a seed share their rows or their starting weights, the test compares "
        "them seed by seed.",
        not all(each.match.paired for each in every)
        and "Where their corpora have different settings, it compares two independent sets of seeds.",
        any(each.match.contrast.summary == "curve" for each in every)
        and "Whole curves are compared by a cluster test.",
        tests > 1
        and f"The {tests:,} tests are corrected together by Holm’s method, and their intervals hold together "
        "at 95%.",
    )
