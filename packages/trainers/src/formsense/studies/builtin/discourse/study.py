"""The discourse study, as the entry point `discourse` gives it."""

from dataclasses import replace
from pathlib import Path

from formsense.studies.measures import shared_instruments
from formsense.studies.records.study import Study

from .claims import claims
from .design import CORPORA, MeasureSettings, check, unused
from .items import ITEMS
from .measures import interventions, progress, reversals, tables
from .scorers import SCORERS

_OWN = (progress, tables, reversals, interventions)
_ENDINGS = ("", "_untrained", "_frequency", "_counts", "_snapshot")

STUDY = Study(
    "discourse",
    replace(CORPORA, items=ITEMS),
    "medium-lstm",
    MeasureSettings,
    [*shared_instruments(), *(each.INSTRUMENT for each in _OWN)],
    "Does a model that sees only texts learn what the connectives mean?",
    None,
    Path(__file__).with_name("presets"),
    scorers=SCORERS,
    claims=claims,
    renamed={f"probe{ending}": f"classes{ending}" for ending in _ENDINGS},
    check=check,
    unused=unused,
)
