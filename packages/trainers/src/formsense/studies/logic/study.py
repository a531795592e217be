"""The logic study, as the entry point `logic` gives it."""

from pathlib import Path

from ..study import Study
from .answer import answer, question
from .design import CORPORA, MeasureSettings, check, unused
from .instruments import (
    audit,
    corpus,
    counts,
    entailments,
    exemplars,
    layers,
    pairs,
    perplexity,
    samples,
    snapshots,
    templates,
)
from .methods import TERMS, methods
from .paper import PAPER

STUDY = Study(
    "logic",
    CORPORA,
    "medium-transformer",
    MeasureSettings,
    [
        each.INSTRUMENT
        for each in (
            corpus,
            templates,
            audit,
            perplexity,
            samples,
            exemplars,
            counts,
            pairs,
            entailments,
            snapshots,
            layers,
        )
    ],
    question,
    answer,
    Path(__file__).with_name("presets"),
    PAPER,
    check=check,
    unused=unused,
    terms=TERMS,
    methods=methods,
    lead=("exemplars", "pairs", "snapshots", "layers"),
    about_tests="Each question is corrected by Holm’s method over all its corpora, models and swept "
    "settings, and its intervals hold together at 95%. The opening answer rests on the probe’s test against "
    "chance, which is made only where each seed draws its own corpus.",
)
