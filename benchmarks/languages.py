"""The small tasks of `hatch run bench answers`. Each has a model that can learn it, and a fixed target."""

import json
import math
from collections.abc import Callable
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

VALIDATION_ROWS = 500
RIGHT = 0.99  # the target where rows have answers: this share of validation rows is wholly right
EXCESS = 0.02  # and elsewhere: the loss is within this many nats a token of the true distribution's

Row = dict[str, Any]


def labelled(source: Any, target: Any) -> Row:
    return {"source": " ".join(source), "target": " ".join(target)}


def first_word(rng: Generator) -> Row:
    words = rng.choice(list("abcdef"), rng.integers(4, 12))
    return labelled(words, words[:1])


def parity(rng: Generator) -> Row:
    bits = rng.integers(2, size=rng.integers(1, 21))
    return labelled(map(str, bits), ["odd" if bits.sum() % 2 else "even"])


def copying(rng: Generator) -> Row:
    words = rng.choice(list("abcdefghij"), rng.integers(1, 11))
    return labelled(words, words)


def reversing(rng: Generator) -> Row:
    words = rng.choice(list("abcdef"), rng.integers(3, 8))
    return labelled(words, words[::-1])


def commonest(rng: Generator) -> Row:
    while True:
        words = rng.choice(list("abcd"), rng.integers(5, 16))
        kinds, counts = np.unique(words, return_counts=True)
        if (counts == counts.max()).sum() == 1:
            return labelled(words, [kinds[counts.argmax()]])


class Sentence:
    """Words drawn one at a time, with their true surprisal in nats."""

    def __init__(self, rng: Generator) -> None:
        self.rng = rng
        self.words: list[str] = []
        self.surprisal = 0.0

    def chance(self, probability: float) -> bool:
        happens = self.rng.random() < probability
        self.surprisal -= math.log(probability if happens else 1 - probability)
        return happens

    def pick(self, count: int) -> int:
        self.surprisal += math.log(count)
        return int(self.rng.integers(count))

    def row(self) -> Row:
        return {"text": " ".join(self.words), "surprisal": self.surprisal}


def brackets(rng: Generator) -> Row:
    """Two kinds of bracket, at most four deep."""
    sentence = Sentence(rng)
    waiting: list[str] = []
    while waiting or not sentence.words or sentence.chance(0.3):
        if not waiting or (len(waiting) < 4 and sentence.chance(0.45)):
            opening, closing = ("()", "[]")[sentence.pick(2)]
            sentence.words.append(opening)
            waiting.append(closing)
        else:
            sentence.words.append(waiting.pop())
    return sentence.row()


def agreement(rng: Generator) -> Row:
    """A verb has its subject's number and class, and a relative clause may come between the two."""
    sentence = Sentence(rng)

    def clause(depth: int) -> None:
        ending = "s" if sentence.chance(0.5) else ""
        kind = sentence.pick(4)
        sentence.words.append("the")
        if sentence.chance(0.3):
            sentence.words.append(f"adjective{sentence.pick(10)}")
        sentence.words.append(f"noun{kind}{sentence.pick(10)}{ending}")
        if depth < 2 and sentence.chance(0.6):
            sentence.words.append("that")
            clause(depth + 1)
        sentence.words.append(f"verb{kind}{sentence.pick(5)}{ending}")

    clause(0)
    return sentence.row()


class Task(NamedTuple):
    kind: str
    draw: Callable[[Generator], Row]
    rows: int
    model: str
    chosen_on: bool  # whether the default recipe was chosen on it


TASKS = {
    "first word": Task("labelling", first_word, 2_000, "medium-lstm", True),
    "parity": Task("labelling", parity, 10_000, "medium-lstm", True),
    "copying": Task("transduction", copying, 10_000, "medium-transformer", True),
    "brackets": Task("language modelling", brackets, 20_000, "medium-transformer", True),
    "commonest": Task("labelling", commonest, 20_000, "medium-transformer", False),
    "reversing": Task("transduction", reversing, 5_000, "medium-lstm", False),
    "agreement": Task("language modelling", agreement, 100_000, "medium-lstm", False),
}


def write(task: Task, folder: Path, seed: int) -> float | None:
    """Write a corpus. Returns the highest validation loss that meets the target, unless rows have answers."""
    rng = np.random.default_rng(seed)
    folder.mkdir(parents=True)
    for split, count in (("train", task.rows), ("test", VALIDATION_ROWS), ("validation", VALIDATION_ROWS)):
        rows = [task.draw(rng) for _ in range(count)]
        surprisals = [row.pop("surprisal", None) for row in rows]
        (folder / f"{split}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    if "target" in rows[0]:
        return None
    return fmean(surprisals) / fmean(len(row["text"].split()) + 1 for row in rows) + EXCESS
