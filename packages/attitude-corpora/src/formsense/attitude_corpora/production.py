"""Draws the rows of the production task: a belief and the values wanted, and an ascription that has them."""

from collections.abc import Iterator
from itertools import repeat

import pyarrow as pa

from .conditions import Condition
from .language import Language
from .lexicon import RELATION_TOKENS
from .rows import COLUMNS, WORDS, Row, Splits, deal, numbers, sample

Draw = tuple[Condition, int, int, str]  # the condition, the belief, the belief in the target, the verb

SCHEMA = pa.schema(
    {
        **COLUMNS,
        "allowed_verbs": WORDS,
        "matching": pa.bool_(),
        "matching_clause": pa.string(),
    }
)


def draw(language: Language, splits: Splits) -> dict[str, list[Draw]]:
    beliefs = language.lexicon.belief_count

    def choose(condition: Condition, stream: str, count: int) -> Iterator[Draw]:
        believed = stated = sample(f"{stream}/beliefs", beliefs, count)
        if not condition.matching:
            steps = zip(believed, numbers(f"{stream}/clauses", count), strict=True)
            stated = [(belief + 1 + number % (beliefs - 1)) % beliefs for belief, number in steps]
        allowed = condition.allowed_verbs
        verbs = [allowed[number % len(allowed)] for number in numbers(f"{stream}/verbs", count)]
        return zip(repeat(condition, count), believed, stated, verbs, strict=True)

    return deal(language, splits, choose)


def spell(language: Language, draws: list[Draw]) -> Iterator[Row]:
    """The rows in full. Lists that are the same in many rows are shared between them."""
    words_of, clause_of = language.lexicon.beliefs(), language.lexicon.clauses()
    fixed = [words[0] if len(words) == 1 else None for words in language.lexicon.slots.values()]
    any_clause = [[word] if word else [] for word in fixed]
    common = {
        c.name: (
            (
                RELATION_TOKENS[c.relation],
                language.value_token("main", c.main_value),
                language.value_token("sub", c.sub_value),
            ),
            list(c.allowed_verbs),
            [*(f"verb={verb}" for verb in c.allowed_verbs), f"condition={c.name}", f"clause={c.clause}"],
        )
        for c in language.conditions
        if isinstance(c, Condition)
    }
    for condition, believed, stated, verb in draws:
        name, belief = condition.name, words_of(believed)
        tokens, allowed, groups = common[name]
        clause = target = clause_of(belief)
        if condition.matching:
            accepted, forbidden = [[word] for word in clause], None
        else:
            target, accepted = clause_of(words_of(stated)), any_clause
            forbidden = ["", *("" if only else word for word, only in zip(clause, fixed, strict=True))]
        yield {
            "source": " ".join(tokens + belief),
            "target": " ".join([verb, *target]),
            "accepted": [allowed, *accepted],
            "forbidden": forbidden,
            "groups": groups,
            "condition": name,
            "allowed_verbs": allowed,
            "matching": condition.matching,
            "matching_clause": " ".join(clause),
        }
