"""What a contrast's answer says first, or beside its result, about training and about memory."""

from statistics import mean

from ..contrasts.measured import why_no_ideal
from ..records.plan import PRETRAINING, PRETRAINING_STEPS, short_name
from ..records.results import Results, by_seed
from ..records.verdict import Verdict
from .learning import cut_short, failures
from .text import adding_up, counted, listed, number, sentences


def on_training(results: Results, verdicts: list[Verdict]) -> str:
    """Once for all the tests of a contrast. A failure on a further test set is a result, and no doubt."""
    cells = dict.fromkeys(cell for each in verdicts for cell in each.match.cells)
    ranked = [each for each in verdicts if not (each.at_ceiling or each.training)]
    return sentences(
        cut_short(results, dict.fromkeys(cell for each in ranked for cell in each.match.cells)),
        failures(results, cells),
    )


def said_first(results: Results, verdict: Verdict, form: str, several: bool) -> str:
    """What a reader must know before the verdict."""
    training = verdict.training
    a = verdict.match.a.label
    b = verdict.match.b.label
    parts = []
    if training and len(set(training.batch_sizes)) > 1:
        first, second, *_ = dict.fromkeys(training.batch_sizes)
        where = ("in one condition", "in another") if verdict.match.along else (f"for {a}", f"for {b}")
        parts.append(
            f"The steps are not comparable: one is {first:,} rows {where[0]}, and {second:,} {where[1]}."
        )
    if training and training.cut_short:
        parts.append(
            f"Training was cut short in {counted(training.cut_short, 'run')}, which ended while still "
            f"improving, and before the longest run’s {training.last_step:,.0f} steps."
        )
    if training and verdict.criterion is None and (count := _first_steps(results, verdict)):
        parts.append(
            f"These curves leave out {count} steps of pretraining, so a better one need not mean less "
            'training in all. summary = "steps" counts both stages.'
        )
    if verdict.unseen_disagrees:
        parts.append(
            f"The rows that training never saw tell another story than the whole set. "
            f"{on_unseen(verdict, form, several)} What follows is for the whole set."
        )
    if verdict.differs and verdict.excess and _gap(verdict.excess) * verdict.test.effect <= 0:
        parts.append(
            "The languages differ in how predictable they are, and that decides this comparison: measured "
            "from the ideal learner, no gap in this direction is left. What follows is for the plain loss."
        )
    return sentences(*parts)


def _first_steps(results: Results, verdict: Verdict) -> str:
    """Such as "200" or "200 to 500". Nothing if no run was pretrained."""
    steps = [by_seed(results.cells[cell], PRETRAINING, PRETRAINING_STEPS) for cell in verdict.match.cells]
    means = sorted(own.mean() for own in steps if len(own))
    return " to ".join(dict.fromkeys(number(each, ",.0f") for each in means[:1] + means[-1:]))


def _gap(sides: tuple[dict[int, float], ...]) -> float:
    return mean(sides[0].values()) - mean(sides[1].values())


def on_excess(results: Results, verdict: Verdict, several: bool) -> str:
    match = verdict.match
    if not verdict.excess:
        jobs = [results.plan.cells[cell] for cell in match.cells]
        is_raw = match.contrast.metric in ("loss", "perplexity") and not (match.same_corpus or match.along)
        reason = why_no_ideal(jobs) if is_raw else ""
        return (
            reason
            and f"{reason}So the gap may lie in how predictable the languages are, and not in learning."
        )
    where = f" on {match.rest}" if several else ""
    if match.along:
        return f"The slope of the excess loss{where} is {number(_gap(verdict.excess), '+.3g')}."
    means = [mean(side.values()) for side in verdict.excess]
    form = adding_up(".3f", *means)
    a, b = (number(each, form) for each in means)
    return (
        f"The excess loss{where} is {a} for {match.a.label} and {b} for {match.b.label}, which is a gap of "
        f"{number(_gap(verdict.excess), f'+{form}')}."
    )


def on_unseen(verdict: Verdict, form: str, several: bool) -> str:
    if not verdict.unseen:
        return ""
    match = verdict.match
    a, b = (number(mean(side.values()), form) for side in verdict.unseen)
    where = f" of {match.rest}" if several else ""
    found = f"slope is {a}" if match.along else f"mean is {a} for {match.a.label} and {b} for {match.b.label}"
    return sentences(
        f"On the unseen rows{where} alone, the {found}.",
        not match.same_corpus and "Those are each corpus’s rarer rows, and no fair sample of it.",
    )


def what_was_measured(results: Results, verdict: Verdict) -> str:
    """The rows and the steps behind a contrast, and which way is better."""
    training = verdict.training
    metric = verdict.match.a.metric
    match = verdict.match
    parts = [
        verdict.row_set
        and f"{'All runs' if match.along else 'Both sides'} are scored on the {verdict.row_set} rows."
    ]
    if match.over:
        parts.append(
            f"Within each seed, it is averaged over {listed(map(short_name, match.over))} "
            f"({counted(len(match.a.parts), 'condition')})."
        )
    if training and verdict.criterion is None:
        parts.append(f"The curves run from step {training.first_step:,.0f} to {training.last_step:,.0f}.")
        if training.shortest < training.last_step:
            parts.append("A run that ends sooner keeps its last value until then.")
    if verdict.criterion is not None and (count := _first_steps(results, verdict)):
        parts.append(f"For a pretrained model, the steps include the {count} of its first stage.")
    if metric.better is None:
        parts.append("The metric does not say which way is better, so higher is taken to be.")
    elif metric.better != "neither" and verdict.criterion is None:
        parts.append(f"{metric.better.capitalize()} is better.")
    return sentences(*parts)
