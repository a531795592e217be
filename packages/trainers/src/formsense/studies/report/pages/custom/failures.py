"""Where the models did worst, and what they did there."""

from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from formsense.studies.contrasts.learning import CEILING
from formsense.studies.measures.rows import EXCESS
from formsense.studies.records.display import Answer, Block
from formsense.studies.records.metric import Metric
from formsense.studies.records.plan import Cell
from formsense.studies.records.results import Results, by_seed
from formsense.studies.records.row_sets import in_words
from formsense.studies.report.items.sample import Errors, Sample
from formsense.studies.report.measures import headlines_of
from formsense.studies.report.scores import declared, groups_of
from formsense.studies.report.text import cite, counted, lines, listed
from formsense.trainers.training.finishing import SOLVED

from . import sets

_FORM = ".3f"
_FEWEST_ROWS = 10  # of a group that is singled out
_MOST_TOLD = 3
_LEAST_SHARE = 0.05  # of a kind of error that is named
_SMALL = f"Groups of under {_FEWEST_ROWS} rows are not singled out."
_NO_ITEMS = (
    "This folder has no items to show. Running the study again stores them, where its weights are kept."
)


def answer(real: Results, sample: Sample) -> Answer:
    failing = {key: own for key, own in sample.errors.items() if own.wrong and key[0] in real.cells}
    worst = sorted(failing, key=lambda key: -failing[key].wrong / failing[key].rows)
    weakest = list(_weakest(real))
    has_groups = bool(weakest)
    if worst:
        verdict = _most_errors(real, *worst[0], failing[worst[0]], len(sample.errors) > 1)
        verdict = lines(verdict, *sets.described_there(real, *worst[0]), _only_some(real, sample))
    elif sample.errors:
        verdict = lines("No output that was read for this page is wrong.", _only_some(real, sample))
    else:
        verdict = weakest.pop(0) if weakest else "No group of rows shows a particular weakness."
    is_masked = all(job.config.objective == "masked" for job in real.plan.cells.values())
    points = {
        "Weakest groups": lines(*weakest[:_MOST_TOLD], has_groups and _SMALL),
        "Rival rules": sets.on_rivals(real),
        "Items": "" if sample.items or is_masked else _NO_ITEMS,
    }
    rows = [
        [real.names[cell], test, f"{own.wrong:,} of {own.rows:,}", f"{_kinds(own)}."]
        for (cell, test), own in ((key, failing[key]) for key in worst)
    ]
    columns = "Condition", "Set", "Wrong", "Of the wrong outputs"
    text = "Each wrong output counts once: under a rival rule if it follows one, and else by its form."
    table = Block("Kinds of error", text, columns=columns, rows=rows) if len(rows) > 1 else None
    return Answer(verdict, points, sets.rivals_plot(real), table)


def _only_some(real: Results, sample: Sample) -> str:
    count = len({cell for cell, _ in sample.errors} & real.cells.keys())
    return (
        f"That is of only {count} of the {len(real.cells):,} conditions." if count < len(real.cells) else ""
    )


def _kinds(errors: Errors) -> str:
    kinds = list(errors.kinds.items())[:_MOST_TOLD]
    named = {kind: round(100 * share) for kind, share in kinds if share >= min(_LEAST_SHARE, kinds[0][1])}
    rest = 100 - sum(named.values())
    if len(named) < len(errors.kinds) and rest > 0:
        named["have other faults"] = rest
    return listed(f"{percent}% {kind}" for kind, percent in named.items())


def _of(real: Results, cell: Cell) -> str:
    return f" ({real.names[cell]})" if len(real.plan.cells) > 1 else ""


def _most_errors(real: Results, cell: Cell, test: str, errors: Errors, of_several: bool) -> str:
    start = "They hardly fail. " if errors.wrong <= (1 - CEILING) * errors.rows else ""
    start += "At worst, " if of_several else ""
    return (
        f"{start}{errors.wrong:,} of {errors.rows:,} outputs are wrong, on the {in_words(test)} rows"
        f"{_of(real, cell)}. Of those, {_kinds(errors)}."
    )


def _weakest(real: Results) -> Iterator[str]:
    """For each score, the group on which it is worst."""
    keys = [*headlines_of(real, "rows"), *headlines_of(real, "items"), *sets.other_headlines(real)]
    keys.sort(key=lambda key: declared(real, key).name == "loss")
    found = defaultdict[str, list[tuple[float, Cell, str, pd.Series]]](list)
    for key in keys:
        for cell, metric in real.headlines[key].items():
            sign = -1 if metric.better == "lower" else 1
            for group in _large_groups(real, cell, metric):
                what, scores = _shortfall(real.cells[cell], group, metric)
                if len(scores):
                    found[what].append((sign * scores.mean(), cell, group, scores))
    for what, own in found.items():
        _, cell, group, scores = min(own, key=lambda each: each[0])
        score = cite(real, f"{what}, {group}: {real.names[cell]}", scores, _FORM)
        rows = "all test rows" if group == "all" else f"the group {group}"
        yield f"{what} is worst on {rows}{_of(real, cell)}, at {score}."


def _shortfall(rows: pd.DataFrame, group: str, metric: Metric) -> tuple[str, pd.Series]:
    """A score, unless it is nearly perfect. A high loss is a failure only if something else has a lower."""
    scores = by_seed(rows, group, metric.name)
    if metric.name not in ("loss", "perplexity"):
        is_perfect = metric.better != "lower" and CEILING <= scores.mean() <= 1
        return f"“{metric.name}”", scores[:0] if is_perfect else scores
    if len(excess := by_seed(rows, group, EXCESS.name)):
        return "The loss above the ideal learner’s", excess
    gaps = (by_seed(rows, group, "loss") - by_seed(rows, group, "loss_ngram")).dropna()
    return "The loss above the n-gram model’s", gaps if gaps.mean() > metric.as_well else gaps[:0]


def behind(real: Results) -> str:
    """A rare group can fail while the whole set is nearly perfect."""
    found = []
    for cell, metric in real.headlines.get("correct", {}).items():
        scores = {
            group: by_seed(real.cells[cell], group, "correct") for group in groups_of(real, cell, metric)
        }
        if scores["all"].mean() >= SOLVED:
            found += [(own.mean(), cell, group, own) for group, own in scores.items() if own.mean() < SOLVED]
    memory = {name for job in real.plan.cells.values() for name in job.found["memory"]}
    found = [each for each in found if each[2] not in memory]
    if not found:
        return ""
    _, cell, group, own = min(found, key=lambda each: each[0])
    score = cite(real, f"correct, {group}: {real.names[cell]}", own, _FORM)
    others = len({each[2] for each in found}) - 1
    more = f" {counted(others, 'other group')} also fell short of {SOLVED}." if others else ""
    return f"But of the group {group}{_of(real, cell)}, only {score} are right.{more}"


def _large_groups(real: Results, cell: Cell, metric: Metric) -> list[str]:
    sizes = {
        group: over.partition(" ")[0].replace(",", "")
        for group, over in groups_of(real, cell, metric).items()
    }
    return [group for group, size in sizes.items() if not size.isdecimal() or int(size) >= _FEWEST_ROWS]
