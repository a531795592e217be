"""The attitude study, as the entry point `attitude` gives it."""

from pathlib import Path

from ..study import Study
from .answer import answer, question
from .design import CORPORA, MeasureSettings, check, unused
from .instruments import advantage, choice, curves, dropout, lookup, scores, shares
from .methods import TERMS, methods
from .paper import PAPER

STUDY = Study(
    "attitude",
    CORPORA,
    "small-slots",
    MeasureSettings,
    [each.INSTRUMENT for each in (curves, choice, shares, advantage, scores, lookup, dropout)],
    question,
    answer,
    Path(__file__).with_name("presets"),
    PAPER,
    check=check,
    unused=unused,
    terms=TERMS,
    methods=methods,
    lead=("shares",),
    about_tests="Each question is corrected over the datasets by Holm’s method, and its intervals hold "
    "together at 95% (90% for equivalence). Steps are known only to the nearest evaluation, so equivalence "
    "is tested only where the margin is at least that coarse, and every curve reaches the criterion. Any "
    "pairs other than contrafactive and factive are corrected together, as one question.",
)
