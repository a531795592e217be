"""What a contrast's answer says first, or beside its result, about training and about memory."""

import pandas as pd

from ..records.results import Results
from ..records.verdict import Verdict
from .learning import cut_short, failures
from .text import counted, number, sentences


def said_first(results: Results, verdict: Verdict, form: str, several: bool) -> str:
    """What a reader must know before the verdict."""
    training = verdict.training
    a = verdict.match.a.label
    b = verdict.match.b.label
    cells = dict.fromkeys((verdict.match.a.cell, verdict.match.b.cell))
    parts = [] if verdict.at_ceiling or training else [cut_short(results, cells)]
    parts.append(failures(results, cells))
    if training and len(set(training.batch_sizes)) > 1:
        first, second = training.batch_sizes
        parts.append(f"The steps are not comparable: one is {first:,} rows for {a}, and {second:,} for {b}.")
    if training and training.cut_short:
        parts.append(
            f"Training was cut short in {counted(training.cut_short, 'run')}, which ended while still "
            f"improving, and before the longest run’s {training.last_step:,.0f} steps."
        )
    if verdict.unseen_disagrees:
        parts.append(
            f"The rows that training never saw tell another story than the whole set. "
            f"{on_unseen(verdict, form, several)} What follows is for the whole set."
        )
    return sentences(*parts)


def on_unseen(verdict: Verdict, form: str, several: bool) -> str:
    if not verdict.unseen:
        return ""
    match = verdict.match
    a, b = (number(pd.Series(side).mean(), form) for side in verdict.unseen)
    where = f" of {match.rest}" if several else ""
    return sentences(
        f"On the unseen rows{where} alone, the mean is {a} for {match.a.label} and {b} for {match.b.label}.",
        not match.same_corpus and "Those are each corpus’s rarer rows, and no fair sample of it.",
    )


def what_was_measured(verdict: Verdict) -> str:
    """The rows and the steps behind a contrast, and which way is better."""
    training = verdict.training
    metric = verdict.match.a.metric
    parts = [verdict.row_set and f"Both sides are scored on the {verdict.row_set} rows."]
    if training and verdict.criterion is None:
        parts.append(f"The curves run from step {training.first_step:,.0f} to {training.last_step:,.0f}.")
        if training.shortest < training.last_step:
            parts.append("A run that ends sooner keeps its last value until then.")
    if metric.better is None:
        parts.append("The metric does not say which way is better, so higher is taken to be.")
    elif metric.better != "neither" and verdict.criterion is None:
        parts.append(f"{metric.better.capitalize()} is better.")
    return sentences(*parts)
