"""What the report says and shows of the named test sets, the metrics and the rival rules."""

from collections.abc import Iterator
from itertools import chain

from formsense.studies.builtin.custom.per_item.final import described
from formsense.studies.builtin.custom.per_item.functions import Described
from formsense.studies.builtin.custom.per_item.usual import RIVAL
from formsense.studies.records.display import Block, Plot
from formsense.studies.records.metric import Metric
from formsense.studies.records.plan import Cell
from formsense.studies.records.results import Results, by_seed, curves_by_seed
from formsense.studies.records.row_sets import HELD_OUT, in_words, sets_of
from formsense.studies.report.curves import curve_plots
from formsense.studies.report.measures import headlines_of
from formsense.studies.report.numeric_groups import numeric_plots
from formsense.studies.report.scores import against_baselines, score_block, scores_of, where
from formsense.studies.report.strips import cell_strips
from formsense.studies.report.text import (
    capital,
    cite,
    cite_cells,
    each_cell,
    lines,
    listed,
    mean_of,
    plain,
    scoring,
    sentences,
    spread,
)

_FORM = ".3f"
_MOST_TOLD = 5
_MOST_LINES = 7


def _sets(results: Results) -> dict[str, str]:
    """Each with the group that is all of it."""
    every = (sets_of(job.found) for job in results.plan.cells.values())
    return {split: label or "all" for own in every for split, label in own.items()}


def _metrics(results: Results, rivals: bool = False) -> list[Described]:
    every = {each.name: each for job in results.plan.cells.values() for each in described(job)}
    return [each for name, each in every.items() if name.startswith(RIVAL) == rivals]


def _main(results: Results) -> str:
    return "correct" if all(job.found["labelled"] for job in results.plan.cells.values()) else "loss"


def is_named(metric: Metric) -> bool:
    return metric.test not in ("test", HELD_OUT)


def other_headlines(results: Results) -> list[str]:
    """Such as the minimal pairs and the probe."""
    of_rows = headlines_of(results, "rows") | headlines_of(results, "items")
    return [key for key in results.headlines if key not in of_rows]


def subject(metric: Metric) -> str:
    """The share correct goes without saying."""
    rows = f"the {in_words(metric.test)} rows"
    return rows if metric.name == "correct" else f"{rows}, by “{metric.name}”"


def against_on_named(results: Results) -> list[str]:
    named = {key: metric for key, metric in headlines_of(results, "rows").items() if is_named(metric)}
    return [against_baselines(results, key, subject(metric)) for key, metric in named.items()]


def table(results: Results) -> Block | None:
    """Where there are several conditions, whose range in a sentence says little."""
    sets = list(_sets(results).items())[:_MOST_LINES]
    if len(results.cells) < 2 or len(sets) < 2:
        return None
    rows = []
    for name in [_main(results), *(own.name for own in _metrics(results))]:
        rows.append([name])
        for cell, own in results.cells.items():
            rows.append(
                [results.names[cell], *(spread(by_seed(own, group, name), _FORM) for _, group in sets)]
            )
    text = f"Means over {results.seeds}, with their range."
    return Block("Scores on each set", text, columns=["Condition", *(split for split, _ in sets)], rows=rows)


def on_each_set(results: Results, headlines: dict[str, Metric]) -> str:
    parts = []
    for key, metric in list(headlines.items())[:_MOST_TOLD]:
        score = cite_cells(results, metric.title, scores_of(results, key), _FORM)
        theirs = {
            each.words: own for name, each in metric.to_beat.items() if (own := scores_of(results, key, name))
        }
        choose = min if metric.better == "lower" else max
        best = choose(
            theirs, key=lambda words: choose(own.mean() for own in theirs[words].values()), default=""
        )
        rival = ""
        if best:
            its = cite_cells(results, f"{metric.title}, {best}", theirs[best], _FORM)
            rival = f", and the best baseline ({best}) {its}"
        some = where(results, list(results.headlines[key]), results.cells)
        some += ", depending on the condition" if " to " in plain(score) else ""
        parts.append(
            f"On the {in_words(metric.test)} rows, the model {scoring(metric)} {score}{some}{rival}."
        )
    return lines(*parts, len(headlines) > _MOST_TOLD and "The tables have the other sets.")


def _headlines(results: Results, name: str) -> dict[str, Metric]:
    return {key: each for key, each in headlines_of(results, "items").items() if each.name == name}


def points(results: Results) -> dict[str, str]:
    """For the answer."""
    found = {}
    for own in _metrics(results):
        unsaid = own.better is None and "It does not say which way is better, so higher is taken to be."
        told = on_each_set(results, _headlines(results, own.name)) or _described_only(results, own.name)
        found[f"The metric “{own.name}”"] = lines(
            sentences(own.meaning, unsaid), told or "It left out every row."
        )
    return found


def described_there(results: Results, cell: Cell, split: str) -> Iterator[str]:
    """A metric for which neither way is better says what a model did."""
    for own in [each for each in _metrics(results) if each.better == "neither"][:2]:
        group = _sets(results)[split]
        if len(scores := by_seed(results.cells[cell], group, own.name)):
            score = cite(results, f"{own.name}, {group}: {results.names[cell]}", scores, _FORM)
            yield f"There, “{own.name}” is {score}. {own.meaning}"


def on_rivals(results: Results) -> str:
    rules = []
    for split, group in _sets(results).items():
        shares = [
            f"{cite_cells(results, f'{own.name}, {group}', scores, _FORM)} of the outputs follow "
            f"“{own.name.removeprefix(RIVAL)}”"
            for own in _metrics(results, rivals=True)
            if (scores := each_cell(results, group, own.name))
        ]
        rules += [f"On the {in_words(split)} rows, {listed(shares, most=_MOST_TOLD)}."] if shares else []
    counted = rules and "Each rule is counted only on the rows where it differs from the target."
    return lines(*rules[:_MOST_TOLD], counted)


def rivals_plot(results: Results) -> Plot | None:
    """On the set where the rules are followed most."""
    by_set = {}
    for split, group in _sets(results).items():
        shares = {own.name: each_cell(results, group, own.name) for own in _metrics(results, rivals=True)}
        by_set[split, group] = {name.removeprefix(RIVAL): own for name, own in shares.items() if own}
    totals = {
        key: sum(scores.mean() for shares in own.values() for scores in shares.values())
        for key, own in by_set.items()
        if own
    }
    if not totals:
        return None
    split, group = max(totals, key=totals.__getitem__)
    series = {
        "the target": each_cell(results, group, "correct"),
        **dict(list(by_set[split, group].items())[:3]),
    }
    return cell_strips(
        results, series, f"Share of outputs that follow each rule, on the {in_words(split)} rows"
    )


def _described_only(results: Results, name: str) -> str:
    told = [
        f"{cite_cells(results, f'{name}, {group}', scores, _FORM)} on the {in_words(split)} rows"
        for split, group in _sets(results).items()
        if (scores := each_cell(results, group, name))
    ]
    return f"It is {listed(told, most=_MOST_TOLD)}." if told else ""


def cautions(results: Results) -> Iterator[str]:
    late = [cell for cell in results.cells if _lacks_curves(results, cell)]
    if late:
        names = dict.fromkeys(each.name for cell in late for each in results.metrics[cell]["following"])
        some = f" of {listed((results.names[cell] for cell in late), most=3)}"
        some = some if len(late) < len(results.cells) else ""
        yield (
            f"Some runs{some} have only final values of {listed(names, most=_MOST_TOLD)}, since their "
            "weights along the way were not kept. For curves, run the study into a new folder."
        )
    for split in [split for split in _sets(results) if split not in ("test", HELD_OUT)][:_MOST_TOLD]:
        shares = each_cell(results, "corpus", f"{split}_overlap")
        if shares := {cell: own for cell, own in shares.items() if own.mean() >= 0.005}:
            share = cite_cells(
                results, f"Share of the {in_words(split)} rows that were trained on", shares, ".0%"
            )
            some = where(results, list(shares), results.cells)
            rows = f"{in_words(split)} rows{some}"
            yield f"{share} of the {rows} were trained on, and for those memory is enough."


def _lacks_curves(results: Results, cell: Cell) -> bool:
    """Whether a run has a final value of something that is followed, and no curve of anything."""
    rows = results.cells[cell]
    followed = results.metrics[cell].get("following", ())
    with_curves = {seed for each in followed for seed in curves_by_seed(rows, each.groups[0], each.name)}
    with_finals = {seed for each in followed for seed in by_seed(rows, each.groups[0], each.name).index}
    return bool(with_finals - with_curves)


def answer_plot(results: Results) -> Plot | None:
    """Where a further set goes beyond a numeric group's trained range, that is what the study is about."""
    names = [own.name for own in _metrics(results) if own.groups or _main(results) == "loss"]
    names.append(_main(results))
    drawn = (plot for name in names for plot in numeric_plots(results, name, name))
    return next(drawn, None) if len(_sets(results)) > 1 else None


def items_blocks(results: Results) -> Iterator[Block]:
    names = [_main(results), *(own.name for own in _metrics(results))]
    if drawn := [plot for name in names for plot in numeric_plots(results, name, name)]:
        yield Block("Scores along a numeric group", "Of each run’s best model, on all test sets.", drawn)
    for own in _metrics(results):
        title = f"The metric “{own.name}”"
        headlines = _headlines(results, own.name)
        yield from score_block(results, headlines, title, own.meaning, drawn=[], form=_FORM, folded=True)
    if rivals := _metrics(results, rivals=True):
        yield _rivals_block(results, rivals)


def _rivals_block(results: Results, rivals: list[Described]) -> Block:
    found = []
    baselines: dict[str, str] = {}
    for cell, rows in results.cells.items():
        declared = {(each.name, each.test): each for each in results.metrics[cell].get("items", ())}
        for (split, group), own in ((each, own) for each in _sets(results).items() for own in rivals):
            if len(shares := by_seed(rows, group, own.name)):
                beside = declared[own.name, split].beside
                baselines |= {name: each.words for name, each in beside.items()}
                start = [results.names[cell], split, own.name.removeprefix(RIVAL), spread(shares, _FORM)]
                found.append(
                    (start, {name: mean_of(rows, group, each.metric, _FORM) for name, each in beside.items()})
                )
    text = (
        "A rival rule gives another output for the same source. The table has the share of outputs that "
        f"follow each, on the rows where it differs from the target, as means over {results.seeds}."
    )
    columns = [
        "Condition",
        "Set",
        "Rule",
        "Model",
        *(capital(each.removeprefix("the ")) for each in baselines.values()),
    ]
    table = [[*start, *(theirs.get(name, "–") for name in baselines)] for start, theirs in found]
    return Block("Rival rules", text, columns=columns, rows=table)


def following_blocks(results: Results) -> Iterator[Block]:
    followed = list(chain.from_iterable(own.get("following", ()) for own in results.metrics.values()))
    labels = {"all": "validation"} | {
        group: split for split, group in _sets(results).items() if group != "all"
    }
    drawn: list[Plot] = []
    notes = []
    for name in dict.fromkeys(each.name for each in followed):
        if name == "loss" != _main(results):
            continue
        own = {"all": "all pairs"} if name == "pairs" else dict(list(labels.items())[:_MOST_LINES])
        if name.startswith(RIVAL) and len(own) > 1:  # a rule may agree with every target of training
            del own["all"]
        more, note = curve_plots(results, name, own, capital(name))
        drawn += more
        notes.append(note)
    if drawn:
        text = sentences(
            "Each set is followed on a fixed sample of its rows, so a curve need not end at the final score. "
            "Only the validation loss has a say in training.",
            *dict.fromkeys(notes),
            len(labels) > _MOST_LINES and "Some sets do not fit in the figures, and are in measurements.csv.",
        )
        yield Block("Test sets and metrics over training", text, drawn)
