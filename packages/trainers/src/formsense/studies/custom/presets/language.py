"""A small language in which a verb agrees with its subject, as in "the dog near the old cats runs"."""

from collections.abc import Iterator
from typing import Any

from numpy.random import Generator

NOUNS = ["dog", "cat", "bird", "cow", "frog", "hen", "goat", "pig"]
VERBS = ["run", "sing", "sleep", "jump", "wait", "eat"]
ADJECTIVES = ["old", "big", "red", "shy", "wet", "calm"]


def phrase(rng: Generator, plural: bool, longest: int) -> list[str]:
    """A noun phrase with up to `longest` adjectives. Every random choice must come from `rng`."""
    adjectives = rng.choice(ADJECTIVES, rng.integers(longest + 1))
    return ["the", *adjectives, rng.choice(NOUNS) + ("s" if plural else "")]


def pairs(rng: Generator, longest: int) -> Iterator[dict[str, Any]]:
    """Minimal pairs: a sentence, and the same sentence with the wrong form of its verb."""
    while True:
        plural, distant, verb = rng.random() < 0.5, rng.random() < 0.5, rng.choice(VERBS)
        words = phrase(rng, plural, longest)
        if distant:  # another noun comes between the subject and its verb
            words += ["near", *phrase(rng, rng.random() < 0.5, longest)]
        right, wrong = (verb, verb + "s") if plural else (verb + "s", verb)
        yield {
            "sentence_good": " ".join([*words, right]),
            "sentence_bad": " ".join([*words, wrong]),
            "groups": ["subject=distant" if distant else "subject=adjacent"],
        }


def rows(rng: Generator, longest: int) -> Iterator[dict[str, Any]]:
    """The corpus. For a task with answers, yield {"source": "…", "target": "…"} in place of the text."""
    for pair in pairs(rng, longest):
        yield {"text": pair["sentence_good"], "groups": pair["groups"]}
