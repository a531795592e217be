"""The metrics that come with formsense. Each is written as a user would write it."""

from collections.abc import Callable
from typing import Any

from formsense.studies.records.item import Item, metric

RIVAL = "rival_"  # starts the name of a rival rule's metric


@metric(better="higher")
def first_token(item: Item) -> bool:
    """The share of rows whose output starts with the target’s first token."""
    return item.output[:1] == item.target[:1]


@metric(better="higher")
def token_accuracy(item: Item) -> float:
    """The share of places at which output and target agree, over the longer of the two, in an average row."""
    same = sum(ours == theirs for ours, theirs in zip(item.output, item.target, strict=False))
    longer = max(len(item.output), len(item.target))
    return same / longer if longer else 1.0


@metric(better="higher")
def choice(item: Item) -> float | None:
    """The share of rows whose target is more probable than their other candidates. A tie is shared out."""
    return item.choice


@metric(better="lower")
def region_surprisal(item: Item) -> float | None:
    """The surprisal of a row’s marked region, in bits, summed over its tokens."""
    return sum(item.surprisals[slice(*item.row["region"])]) if "region" in item.row else None


def rival(name: str) -> Callable[[Item], bool | None]:
    @metric(better="neither")
    def follows(item: Item) -> bool | None:
        own = item.row.get("rivals", {}).get(name)
        return None if own in (None, item.row["target"]) else item.output == own.split()

    follows.__doc__ = f"The share of outputs that follow the rule “{name}”, where it differs from the target."
    return follows


USUAL: dict[str, Any] = {
    each.__name__: each for each in (first_token, token_accuracy, choice, region_surprisal)
}
BY_FIELD = {"candidates": "choice", "region": "region_surprisal"}  # measured wherever rows have the field
