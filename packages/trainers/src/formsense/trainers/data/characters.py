"""Strings that are written without spaces, such as `abba`, in which each character is a token."""

from collections.abc import Collection

from ..errors import TrainerError
from .cells import Row, fault_in

TOKENS = ("words", "characters")
SPACE = "␣"  # the token for a space, where each character is one
_MANY = 20  # so many different strings without a space are no list of words
_MOST_LABELS = 30
_SETTING = '--tokens characters, or tokens = "characters" in a study file'


def check_spaced(train: list[Row], source: object, notes: list[str]) -> None:
    """Whole strings as tokens would leave a model nothing to go on but its memory."""
    sample = {row.source for row in train[:: max(1, len(train) // 10_000)]}
    single = [text for text in sample if " " not in text]
    if len(single) < 0.9 * len(sample) or all(len(text) < 2 for text in single):
        return
    share = "every" if len(single) == len(sample) else "nearly every"
    kind = "text" if train[0].target is None else "source"
    found = (
        f"{share} {kind} is a single token, such as {max(single, key=lambda text: (len(text), text))!r:.40}"
    )
    if len(single) >= _MANY:
        raise TrainerError(
            f"{source}: {found}. To read each character as a token, give {_SETTING}. To keep them whole, "
            'give --tokens words, or tokens = "words".'
        )
    notes.append(f"{found}. To read each character as a token, give {_SETTING}")


def spell_out(splits: dict[str, list[Row]], vocabulary: Collection[str] | None) -> str:
    """Cut the rows into characters, and say how. Targets that are labels, such as TRUE, stay whole.

    A trained model's `vocabulary` shows what was done with its targets.
    """
    train = splits.get("train") or next(iter(splits.values()))
    if vocabulary is not None:
        known = {token for token in vocabulary if len(token) > 1}
        labels = any(known.intersection((row.target or "").split()) for row in train)
    else:
        targets = {row.target for row in train}
        labels = len(targets) <= min(_MOST_LABELS, len(train) / 2)
    for split, rows in splits.items():
        for index, (source, target, groups, extras) in enumerate(rows):
            if extras:
                raise TrainerError("Rivals, candidates and regions need tokens that are separated by spaces.")
            rows[index] = Row(_spelt(source), target if labels or not target else _spelt(target), groups)
            if fault := fault_in(*rows[index][:2]):
                raise TrainerError(f"Row {index + 1:,} of {split}: {fault}")
    if labels and train[0].target is not None:
        return "each character of a source is a token, and the targets, which are few, stay whole as labels"
    return "each character is a token"


def _spelt(text: str) -> str:
    return " ".join(text.replace(" ", SPACE))
