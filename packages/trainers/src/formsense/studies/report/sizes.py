"""How large the models are, wherever different ones are compared."""

from collections import defaultdict
from collections.abc import Collection
from statistics import mean

from ..records.plan import Cell, Job, short_name
from ..records.results import Results
from ..records.verdict import Verdict
from .text import listed, sentences

_UNLIKE = 2  # the factor past which a gap may be one of size
_SHAPE = ("embedding", "hidden", "layers", "heads", "positions", "convolution", "parameters", "arguments")
_MOST_TOLD = 8


def _architecture(job: Job) -> str:
    own = [
        f"{short_name(name)}={value}"
        for name, value in job.swept.items()
        if name.startswith("training.") and name.split(".")[1] in _SHAPE and name not in job.idle
    ]
    return f"{job.model} with {', '.join(own)}" if own else job.model


def _counts(results: Results, cells: Collection[Cell]) -> dict[str, float]:
    """A mean, since the vocabulary may differ from one seed to the next."""
    found = defaultdict(list)
    for job, count in zip(results.plan.jobs, results.runs["parameters"], strict=True):
        if job.cell in cells and count > 0:
            found[_architecture(job)].append(count)
    return {name: mean(own) for name, own in found.items()}


def _imbalance(counts: Collection[float]) -> str:
    if (ratio := max(counts) / min(counts)) <= _UNLIKE:
        return ""
    return f"One model has {ratio:,.1f} times the parameters of another, so a gap may be one of size."


def sizes(results: Results, cells: Collection[Cell]) -> str:
    """Nothing if the cells all have one architecture."""
    counts = _counts(results, cells)
    if len(counts) < 2:
        return ""
    each = listed((f"{count:,.0f} for {name}" for name, count in counts.items()), most=_MOST_TOLD)
    return sentences(f"The numbers of parameters are {each}.", _imbalance(counts.values()))


def compares_architectures(results: Results, verdict: Verdict) -> bool:
    match = verdict.match
    cells = match.a.parts[0] if match.along else (match.a.cell, match.b.cell)
    return len({_architecture(results.plan.cells[cell]) for cell in cells}) > 1
