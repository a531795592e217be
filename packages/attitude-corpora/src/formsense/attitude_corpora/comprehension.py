"""Draws the rows of the comprehension task: a belief, the world and an ascription, and its value."""

from collections.abc import Iterator, Mapping
from itertools import repeat
from math import prod
from typing import Any

import pyarrow as pa

from .conditions import MAIN_VALUES, Reading
from .language import Language
from .lexicon import POLARITY_TOKENS
from .rows import COLUMNS, Row, Splits, deal, numbers, sample

Draw = tuple[Reading, int, int, int]  # the condition, the clause, the belief, a rival of the clause

SCHEMA = pa.schema(
    {
        **COLUMNS,
        "verb": pa.string(),
        "matching": pa.bool_(),
        "world": pa.string(),
        "label": pa.string(),
    }
)


def _neighbours(key: str, beliefs: list[int], sizes: list[int]) -> list[int]:
    """Change one word of each: any category alike, then any other word of it alike."""
    places = [(size, prod(sizes[i + 1 :])) for i, size in enumerate(sizes) if size > 1]
    changed = []
    for belief, number in zip(beliefs, numbers(key, len(beliefs)), strict=True):
        number, place = divmod(number, len(places))
        size, stride = places[place]
        word = belief // stride % size
        changed.append(belief + ((word + 1 + number % (size - 1)) % size - word) * stride)
    return changed


def draw(language: Language, splits: Splits) -> dict[str, list[Draw]]:
    """The clause comes first, and the belief and the world depart from it independently.

    So each of the three is uniform in every condition, and only comparing them tells the conditions apart.
    """
    sizes = [len(words) for words in language.lexicon.categories.values()]

    def choose(condition: Reading, stream: str, count: int) -> Iterator[Draw]:
        stated = sample(f"{stream}/clauses", prod(sizes), count)
        believed = stated if condition.matching else _neighbours(f"{stream}/beliefs", stated, sizes)
        rivals = _neighbours(f"{stream}/worlds", stated, sizes)
        return zip(repeat(condition, count), stated, believed, rivals, strict=True)

    return deal(language, splits, choose)


def spell(language: Language, draws: list[Draw]) -> Iterator[Row]:
    """A clause is written in the same seven words as a belief, so that changing a word changes one token.

    The two spellings differ only in the rows whose world contradicts the clause.
    """
    words_of = language.lexicon.beliefs()
    substitution = language.config.spelling == "substitution"
    common = {c.name: _labels(c) for c in language.conditions if isinstance(c, Reading)}
    for condition, stated, believed, rival in draws:
        clause = words_of(stated)
        if substitution and condition.sub_value == "false":
            world = [*words_of(rival), POLARITY_TOKENS["true"]]
        else:
            world = [*clause, POLARITY_TOKENS[condition.sub_value]]
        source = " ".join([*words_of(believed), *world, condition.verb.name, *clause])
        yield {"source": source, **common[condition.name]}


def _labels(c: Reading) -> Row:
    groups = {"verb": c.verb.name, "condition": c.name, "clause": c.clause, "world": c.world}
    return {
        "target": c.main_value,
        "accepted": [[c.main_value]],
        "forbidden": None,
        "groups": [f"{key}={value}" for key, value in (groups | {"label": c.main_value}).items()],
        "condition": c.name,
        "verb": c.verb.name,
        "matching": c.matching,
        "world": c.world,
        "label": c.main_value,
    }


def verb_only_baseline(language: Language, splits: Splits) -> dict[str, Any]:
    """Answer each verb with its commonest label in `train`, and score that on `test`."""

    def labels(verb: str, counts: Mapping[str, int]) -> dict[str, int]:
        own = [c for c in language.conditions if verb in c.allowed_verbs]
        return {label: sum(counts[c.name] for c in own if c.main_value == label) for label in MAIN_VALUES}

    by_verb, correct = {}, 0
    for verb in language.config.meanings:
        train, test = labels(verb, splits["train"]), labels(verb, splits["test"])
        if rows := sum(test.values()):
            label = max(train, key=train.__getitem__)
            by_verb[verb] = {"label": label, "accuracy": test[label] / rows}
            correct += test[label]
    return {"accuracy": correct / sum(splits["test"].values()), "by_verb": by_verb}
