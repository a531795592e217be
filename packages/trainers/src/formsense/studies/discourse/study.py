"""The discourse study, as the entry point `discourse` gives it."""

from pathlib import Path

from ..study import Study
from .answer import QUESTION, answer
from .design import CORPORA, MeasureSettings, check, unused
from .instruments import classes, composition, entailment, interventions, loss, tables
from .methods import TERMS, methods

STUDY = Study(
    "discourse",
    CORPORA,
    "medium-lstm",
    MeasureSettings,
    [each.INSTRUMENT for each in (loss, classes, tables, composition, interventions, entailment)],
    QUESTION,
    answer,
    Path(__file__).with_name("presets"),
    check=check,
    unused=unused,
    terms=TERMS,
    methods=methods,
    about_tests="Each question is corrected by Holm’s method over the corpora, models and swept settings. In "
    "the tests of rung 4, a run that was not searched counts as no gap.",
)
