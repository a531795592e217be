"""The logic study, as the entry point `logic` gives it."""

from dataclasses import replace
from pathlib import Path

from formsense.studies.measures import shared_instruments
from formsense.studies.records.study import Study

from .claims import claims
from .design import CORPORA, MeasureSettings, check, unused
from .items import ITEMS, SCORERS
from .measures import audit, corpus, entailments, projection, samples, templates

# The probe and the pairs are told apart by their groups.
_RENAMED = {"probe_p": "p_value", "pairs_ngram": "ngram", "pairs_template": "template"}
_RENAMED |= {"probe_frequency": "frequency", "probe_counts": "counts"}
for _measure in ("probe", "pairs"):
    _RENAMED |= {
        _measure: "accuracy",
        f"{_measure}_untrained": "untrained",
        f"{_measure}_snapshot": "snapshot_accuracy",
    }

_OWN = (projection, entailments, corpus, templates, audit, samples)

STUDY = Study(
    "logic",
    replace(CORPORA, items=ITEMS),
    "medium-transformer",
    MeasureSettings,
    [*shared_instruments(), *(each.INSTRUMENT for each in _OWN)],
    "Does a language model tell AND from OR?",
    None,
    Path(__file__).with_name("presets"),
    scorers=SCORERS,
    claims=claims,
    renamed=_RENAMED,
    check=check,
    unused=unused,
)
