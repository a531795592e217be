"""Which connectives are probed against each other, and what those probes are called."""

from collections.abc import Mapping
from itertools import combinations

from formsense.logic_corpora import LogicConfig, stats
from formsense.studies.records.plan import Job
from formsense.studies.records.run import Run
from formsense.trainers.files import read_json

THREE_WAY = "three-way"
ALL = "all"
_PAPERS = {THREE_WAY: ("and", "or", "not"), "and-not": ("and", "not"), "or-not": ("or", "not")}


def occurring(run: Run) -> tuple[dict[str, int], dict[str, list[str]]]:
    """The arity and the synonyms of each connective that occurs in training."""
    connectives = stats(run.corpus.parent)[run.corpus.name].connectives or {}
    arities = {name: each["arity"] for name, each in connectives.items() if each["occurrences"]}
    tokens = read_json(run.folder / "run.json")["corpus"]["token_classes"]
    return arities, {name: tokens[name] for name in arities}


def rivals(arities: Mapping[str, int]) -> dict[str, tuple[str, ...]]:
    """The pairs of one arity. Grammar alone sets the others apart."""
    return {f"{a}-{b}": (a, b) for a, b in combinations(arities, 2) if arities[a] == arities[b]}


def all_probes(arities: Mapping[str, int]) -> dict[str, tuple[str, ...]]:
    if tuple(arities) == _PAPERS[THREE_WAY]:
        return {THREE_WAY: _PAPERS[THREE_WAY]} | rivals(arities) | _PAPERS
    return ({ALL: tuple(arities)} if len(arities) > 2 else {}) | rivals(arities)


def planned_rivals(corpus: LogicConfig) -> dict[str, tuple[int, int]]:
    """Each pair's numbers of synonyms."""
    known = {each.name.lower(): each for each in corpus.language.connectives}
    pairs = rivals({name: each.arity for name, each in known.items()})
    return {probe: (known[a].synonyms, known[b].synonyms) for probe, (a, b) in pairs.items()}


def planned_probes(job: Job) -> dict[str, float]:
    """Each with its chance. A connective that never occurs takes its probes with it."""
    connectives = LogicConfig(**job.corpus_settings).language.connectives
    probes = all_probes({each.name.lower(): each.arity for each in connectives})
    return {probe: 1 / len(names) for probe, names in probes.items()}


def title(probe: str) -> str:
    named = {THREE_WAY: "AND, OR and NOT", ALL: "All connectives"}
    return named.get(probe) or probe.upper().replace("-", " versus ")


def is_between_rivals(probe: str) -> bool:
    return probe not in (ALL, *_PAPERS)
