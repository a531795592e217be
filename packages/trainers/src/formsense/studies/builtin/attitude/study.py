"""The attitude study, as the entry point `attitude` gives it."""

from pathlib import Path

from formsense.studies.measures import shared_instruments
from formsense.studies.records.study import Study
from formsense.studies.scorers.counts import COUNTS, FREQUENCY
from formsense.studies.scorers.model import UNTRAINED

from .claims import claims
from .design import CORPORA, MeasureSettings, check, unused
from .measures import advantage, choice, curves, dropout, shares, test
from .scorers import RENAMED, TABLE, VERB_ONLY

_OWN = (curves, choice, shares, advantage, test, dropout)

STUDY = Study(
    "attitude",
    CORPORA,
    "small-slots",
    MeasureSettings,
    [*(each.INSTRUMENT for each in _OWN), *shared_instruments()],
    "Is a contrafactive harder to learn than a factive?",
    None,
    Path(__file__).with_name("presets"),
    scorers=(UNTRAINED, FREQUENCY, COUNTS, TABLE, VERB_ONLY),
    claims=claims,
    renamed=RENAMED,
    check=check,
    unused=unused,
)
