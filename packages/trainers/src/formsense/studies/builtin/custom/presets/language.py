"""A small language in which a verb agrees with its subject, as in "by the hens the dog near the cats runs".

Other nouns stand before and after the subject, so neither the first noun nor the last gives the answer.
"""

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
        words = []
        for _ in range(rng.integers(3)):
            words += ["by", *phrase(rng, rng.random() < 0.5, longest)]
        plural = rng.random() < 0.5
        words += phrase(rng, plural, longest)
        between = rng.integers(5)  # how many nouns come between the subject and its verb
        for _ in range(between):
            words += ["near", *phrase(rng, rng.random() < 0.5, longest)]
        verb = rng.choice(VERBS)
        yield {
            "sentence_good": " ".join([*words, verb if plural else verb + "s"]),
            "sentence_bad": " ".join([*words, verb + "s" if plural else verb]),
            "groups": [f"nouns={between}"],
        }


def rows(rng: Generator, longest: int) -> Iterator[dict[str, Any]]:
    """The corpus. For a task with answers, yield {"source": "…", "target": "…"} in place of the text."""
    for pair in pairs(rng, longest):
        yield {"text": pair["sentence_good"], "groups": pair["groups"]}
