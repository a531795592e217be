"""Whether the rows of a set are a fair sample of a language whose probabilities are known."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from formsense.trainers.data.cells import Row
from formsense.trainers.errors import TrainerError

from .extra_fields import fields_of
from .settings import CorpusSettings

_ONE_TO_ONE = (None, "reversed", "permuted")  # transforms under which a sentence keeps its probability
_ROUNDING = 1e-3
_ADVICE = (
    "It must be the natural logarithm of the probability of the whole text, or of the target given the "
    "source, summed over all the ways in which the generator can come to it. Rows must "
    "be drawn at random, as often as that says."
)


class Ideal(NamedTuple):
    sets: list[str]  # those that have an ideal learner
    lacking: str = ""  # why there is none, though the source knows its probabilities
    entropy: float | None = None  # its loss on the validation rows


def why_not(settings: CorpusSettings) -> str:
    """To follow "since". Nothing if the rows keep the probabilities that their source gives them."""
    if settings.control:
        return "shuffling can turn different sentences into one"
    if settings.transform not in _ONE_TO_ONE:
        return "the transform may turn different sentences into one, or drop some"
    if settings.held:
        return "hold_out takes rows out of the language, which changes the probabilities of the rest"
    if not settings.overlap:
        return "overlap = false takes rows out of the test, which changes the probabilities of the rest"
    return ""


def ideal_of(settings: CorpusSettings, tested: Mapping[str, list[Row]], is_known: bool) -> Ideal:
    """`is_known` says whether the source gives probabilities at all."""
    if reason := why_not(settings):
        return Ideal([], reason if is_known else "")
    scores = {
        split: [fields_of(row).get("log_probability") for row in rows] if is_known else []
        for split, rows in tested.items()
    }
    known = {split: own for split, own in scores.items() if any(each is not None for each in own)}
    for split, own in known.items():
        _check(split, tested[split], own, settings.origin)
    if "validation" not in known:
        return Ideal(list(known))
    predicted = (row.source if row.target is None else row.target for row in tested["validation"])
    tokens = sum(len(text.split()) + 1 for text in predicted)
    return Ideal(list(known), "", -sum(known["validation"]) / tokens)  # type: ignore[arg-type]


def _check(split: str, rows: list[Row], scores: list[float | None], origin: str) -> None:
    first: dict[tuple[str, str | None], float] = {}
    counts = defaultdict[str, Counter[tuple[str, str | None]]](Counter)  # by what is given
    for row, score in zip(rows, scores, strict=True):
        if score is None:
            raise TrainerError(
                f"{origin}: some rows of {split} have a log_probability, and {row.text!r:.100} has none."
            )
        key = row.source, row.target
        counts["" if row.target is None else row.source][key] += 1
        if abs(first.setdefault(key, score) - score) > _ROUNDING:
            raise TrainerError(
                f"{origin}: {row.text!r:.100} has the log_probability {first[key]:.4g} in one row, and "
                f"{score:.4g} in another. {_ADVICE}"
            )
    for own in counts.values():
        total = sum(math.exp(first[key]) for key in own)
        # By Good and Turing, the rows that never came are as likely as those that came once.
        times = Counter(own.values())
        expected = 1 - times[1] / own.total()
        leeway = (6 * math.sqrt(times[1] + 2 * times[2]) + 20) / own.total()  # six standard errors
        if total > 1 + _ROUNDING or abs(total - expected) > leeway:
            raise TrainerError(
                f"{origin}: by their log_probability, the different rows of {split} have a probability of "
                f"{total:.3g} together, but by how often they came, about {expected:.2g}. {_ADVICE}"
            )
