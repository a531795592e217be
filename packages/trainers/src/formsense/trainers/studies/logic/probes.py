"""Which connectives are probed against each other, and what those probes are called."""

from collections.abc import Mapping
from itertools import combinations

import pandas as pd

from .design import CorpusSettings

THREE_WAY, ALL = "three-way", "all"
_PAPERS = {THREE_WAY: ("and", "or", "not"), "and-not": ("and", "not"), "or-not": ("or", "not")}


def rivals(arities: Mapping[str, int]) -> dict[str, tuple[str, ...]]:
    """The pairs of one arity. Grammar alone sets the others apart."""
    return {f"{a}-{b}": (a, b) for a, b in combinations(arities, 2) if arities[a] == arities[b]}


def all_probes(arities: Mapping[str, int]) -> dict[str, tuple[str, ...]]:
    if tuple(arities) == _PAPERS[THREE_WAY]:
        return {THREE_WAY: _PAPERS[THREE_WAY]} | rivals(arities) | _PAPERS
    return ({ALL: tuple(arities)} if len(arities) > 2 else {}) | rivals(arities)


def planned_rivals(corpus: CorpusSettings) -> dict[str, tuple[int, int]]:
    """Each pair's numbers of synonyms."""
    known = {each.name.lower(): each for each in corpus.language.connectives}
    pairs = rivals({name: each.arity for name, each in known.items()})
    return {probe: (known[a].synonyms, known[b].synonyms) for probe, (a, b) in pairs.items()}


def measured_rivals(rows: pd.DataFrame) -> list[str]:
    probes = rows[rows["metric"] == "p_value"]["group"].unique()
    return [probe for probe in probes if probe not in (ALL, *_PAPERS)]


def title(probe: str) -> str:
    named = {THREE_WAY: "AND, OR and NOT", ALL: "All connectives"}
    return named.get(probe) or probe.upper().replace("-", " versus ")
