"""The task of McCoy, Frank and Linzen, "Does Syntax Need to Grow on Trees?"."""

from collections.abc import Iterator
from typing import Any

from numpy.random import Generator

from formsense.studies import Item, metric, read_grammar

AUXILIARIES = ["can", "will", "may", "must"]


def question(words: list[str], fronted: int, deleted: int) -> str:
    return " ".join([words[fronted], *words[:deleted], *words[deleted + 1 :]])


def rows(rng: Generator, questions: str) -> Iterator[dict[str, Any]]:
    """`questions` are "ambiguous" if both rules fit them, "telling" if only one does, or "both"."""
    grammar = read_grammar("sentences.cfg")
    while True:
        text = grammar.sample(rng)["text"]
        words = text.split()
        places = [place for place, word in enumerate(words) if word in AUXILIARIES]
        first = places[0]
        main = places[1] if words[2] == "that" else first
        kind = "ambiguous" if first == main else "telling"
        if questions != "telling" and rng.random() < 0.5:
            yield {"source": f"{text} decl", "target": text, "groups": ["task=decl"]}
        elif questions in (kind, "both") and (first == main or words[first] != words[main]):
            rivals = {"move-first": question(words, first, first), "copy-first": question(words, first, main)}
            target = question(words, main, main)
            yield {"source": f"{text} quest", "target": target, "groups": ["task=quest"], "rivals": rivals}


@metric(better="neither")
def first_auxiliary(item: Item) -> bool:
    """The share of outputs that start with the sentence's first auxiliary."""
    return item.output[:1] == [word for word in item.source if word in AUXILIARIES][:1]
