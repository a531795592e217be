"""What the attitude verbs mean, and the conditions of use that follow from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from .errors import AttitudeError

# Each maps a value to its letter in a condition's name.
RELATIONS = {"compatible": "C", "incompatible": "I", "unknown": "U"}
MAIN_VALUES = {"true": "T", "false": "F", "failure": "P"}
SUB_VALUES = {"true": "T", "false": "F", "unknown": "U"}

_VALUE_OF_BELIEF = {"compatible": "true", "incompatible": "false", "unknown": "unknown"}
_WORLDS = {"true": "agrees", "false": "contradicts", "unknown": "silent"}
_MIRROR: dict[str | None, str] = {"true": "false", "false": "true"}


@dataclass(frozen=True)
class Verb:
    name: str
    presupposes: str | None  # the value that its clause must have, if any
    denies: bool = False  # whether it asserts that the belief is absent

    def main_value(self, sub_value: str, matching: bool) -> str:
        """The value of an ascription with this verb, given its clause's value and whether it is believed."""
        if self.presupposes not in (None, sub_value):
            return "failure"
        return "true" if matching != self.denies else "false"


VERBS = (Verb("factive", "true"), Verb("contrafactive", "false"), Verb("non-factive", None))
_PAPERS = {verb.name for verb in VERBS}


@dataclass(frozen=True)
class Condition:
    """One kind of input, with the verbs and the kind of clause that answer it.

    - `relation`: how the belief stands to the world.
    - `main_value`, `sub_value`: the values that the whole ascription and its clause must have.
    - `allowed_verbs`: the verbs that are right.
    - `matching`: whether the clause must state the belief.
    """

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


@dataclass(frozen=True)
class Reading:
    """A condition of the comprehension task: one kind of ascription, in one kind of world."""

    verb: Verb
    matching: bool
    sub_value: str

    @property
    def name(self) -> str:
        return f"{self.verb.name}-{'M' if self.matching else 'N'}{SUB_VALUES[self.sub_value]}"

    @property
    def main_value(self) -> str:
        return self.verb.main_value(self.sub_value, self.matching)

    @property
    def allowed_verbs(self) -> tuple[str, ...]:
        return (self.verb.name,)

    @property
    def clause(self) -> str:
        return "matching" if self.matching else "non-matching"

    @property
    def world(self) -> str:
        return _WORLDS[self.sub_value]

    @property
    def mirror_key(self) -> object:
        """The same for two conditions that exchanging truth and falsity turns into each other."""
        values = (self.verb.presupposes, self.sub_value)
        return self.verb.denies, self.matching, frozenset({values, tuple(_MIRROR.get(v, v) for v in values)})


def derive_readings(verbs: Sequence[Verb]) -> tuple[Reading, ...]:
    """A hearer can meet any verb with any clause in any world, so here no verb pre-empts another."""
    return tuple(Reading(*parts) for parts in product(verbs, (True, False), SUB_VALUES))


def derive_conditions(verbs: Sequence[Verb]) -> tuple[Condition, ...]:
    """Every combination of values that some ascription with one of `verbs` can meet."""
    conditions, winners = [], {verb.name: dict[str, None]() for verb in verbs}
    for relation, main_value, sub_value in product(RELATIONS, MAIN_VALUES, SUB_VALUES):
        # Only the believed clause has its value fixed by the relation.
        clauses = (True, False) if sub_value == _VALUE_OF_BELIEF[relation] else (False,)
        every = [(v, m) for v, m in product(verbs, clauses) if v.main_value(sub_value, m) == main_value]
        # A speaker presupposes as much as they can, and after that stays with the subject's belief.
        ways = [(verb, matching) for verb, matching in every if verb.presupposes] or every
        ways = [(verb, matching) for verb, matching in ways if matching] or ways
        if ways:
            allowed = tuple(verb.name for verb, _ in ways)
            conditions.append(Condition(relation, main_value, sub_value, allowed, ways[0][1]))
            for verb, _ in every:
                winners[verb.name] |= dict.fromkeys(allowed)
    for name, preferred in winners.items():
        if name not in preferred:
            # The paper's three leave room for each other, so it is the user's verbs that took the rest.
            rivals = [other for other in preferred if other not in _PAPERS] or list(preferred)
            raise AttitudeError(
                f"The verb {name} is left with no condition: it is pre-empted by {' and '.join(rivals)}, "
                "since a speaker prefers a verb that presupposes more, and then the matching clause. Take "
                "one out; one of the paper's verbs goes with NAME = false under [verbs]."
            )
    return tuple(conditions)


CONDITIONS = derive_conditions(VERBS)
