"""What the attitude verbs mean, and the conditions of use that follow from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

# Each maps a value to its letter in a condition's name.
RELATIONS = {"compatible": "C", "incompatible": "I", "unknown": "U"}
MAIN_VALUES = {"true": "T", "false": "F", "failure": "P"}
SUB_VALUES = {"true": "T", "false": "F", "unknown": "U"}

_VALUE_OF_BELIEF = {"compatible": "true", "incompatible": "false", "unknown": "unknown"}


@dataclass(frozen=True)
class Verb:
    name: str
    presupposes: str | None  # the value that its clause must have, if any

    def main_value(self, sub_value: str, matching: bool) -> str:
        """The value of an ascription with this verb, given its clause's value and whether it is believed."""
        if self.presupposes not in (None, sub_value):
            return "failure"
        return "true" if matching else "false"


VERBS = (Verb("factive", "true"), Verb("contrafactive", "false"), Verb("non-factive", None))


@dataclass(frozen=True)
class Condition:
    """One kind of input, with the verbs and the kind of clause that answer it."""

    relation: str
    main_value: str
    sub_value: str
    allowed_verbs: tuple[str, ...]
    matching: bool

    @property
    def name(self) -> str:
        return RELATIONS[self.relation] + MAIN_VALUES[self.main_value] + SUB_VALUES[self.sub_value]

    @property
    def clause(self) -> str:
        return "matching" if self.matching else "non-matching"


def derive_conditions(verbs: Sequence[Verb]) -> tuple[Condition, ...]:
    """Every combination of values that some ascription with one of `verbs` can meet."""
    conditions = []
    for relation, main_value, sub_value in product(RELATIONS, MAIN_VALUES, SUB_VALUES):
        # Only the believed clause has its value fixed by the relation.
        clauses = (True, False) if sub_value == _VALUE_OF_BELIEF[relation] else (False,)
        ways = [(v, m) for v, m in product(verbs, clauses) if v.main_value(sub_value, m) == main_value]
        # A speaker presupposes as much as they can, and after that stays with the subject's belief.
        ways = [(verb, matching) for verb, matching in ways if verb.presupposes] or ways
        ways = [(verb, matching) for verb, matching in ways if matching] or ways
        if ways:
            allowed = tuple(verb.name for verb, _ in ways)
            conditions.append(Condition(relation, main_value, sub_value, allowed, ways[0][1]))
    return tuple(conditions)


CONDITIONS = derive_conditions(VERBS)
