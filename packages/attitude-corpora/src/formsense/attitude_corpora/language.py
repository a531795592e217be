"""What the settings come to: the verbs, the task's conditions, and the tokens and slots that spell them."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from .conditions import MAIN_VALUES, SUB_VALUES, Condition, Reading, derive_conditions, derive_readings
from .config import AttitudeConfig
from .errors import AttitudeError
from .lexicon import POLARITY_TOKENS, RELATION_TOKENS

MOST_IN_CONDITION = 10_000_000  # rows, however large the lexicon


class Language:
    def __init__(self, config: AttitudeConfig) -> None:
        self.config, self.lexicon = config, config.lexicon
        self.comprehension = config.task == "comprehension"
        if self.comprehension and config.value_tokens != "shared":
            raise AttitudeError(
                "value_tokens applies only to production. Comprehension has spelling instead."
            )
        if not self.comprehension and config.spelling != "polarity":
            raise AttitudeError('spelling applies only to comprehension. Set task = "comprehension" too.')
        self.verbs = tuple(meaning.verb(name) for name, meaning in config.meanings.items())
        derive = derive_readings if self.comprehension else derive_conditions
        self.conditions: tuple[Condition | Reading, ...] = derive(self.verbs)
        self.capacity = min(self.lexicon.belief_count, MOST_IN_CONDITION)  # a condition uses a belief once
        # What one row of each condition adds to each verb and main value. k allowed verbs get 1/k each.
        self.weights = {
            "verbs": {
                v.name: [Fraction(v.name in c.allowed_verbs, len(c.allowed_verbs)) for c in self.conditions]
                for v in self.verbs
            },
            "main_values": {v: [Fraction(c.main_value == v) for c in self.conditions] for v in MAIN_VALUES},
        }

    @classmethod
    def of(cls, manifest: Mapping[str, Any]) -> "Language":
        return cls(AttitudeConfig.model_validate(manifest["settings"]))

    @property
    def mirrors(self) -> dict[str, object]:
        """The same key for conditions that are rounded alike. Production rounds each by itself."""
        return {c.name: c.mirror_key if isinstance(c, Reading) else c.name for c in self.conditions}

    @property
    def slots(self) -> dict[str, tuple[str, ...]]:
        if self.comprehension:
            return {"label": tuple(MAIN_VALUES)}
        return {"attitude": tuple(verb.name for verb in self.verbs), **self.lexicon.slots}

    def value_token(self, role: str, value: str) -> str:
        return value if self.config.value_tokens == "shared" else f"{role}-{value}"

    @property
    def token_classes(self) -> dict[str, list[str]]:
        """The input's tokens, each in exactly one class, as a probe needs them."""
        words = {category: list(words) for category, words in self.lexicon.categories.items()}
        if self.comprehension:
            changes = self.config.spelling == "substitution"
            return {
                "attitude": [verb.name for verb in self.verbs],
                "polarity": [
                    token for token in POLARITY_TOKENS.values() if not (changes and token == "fails")
                ],
                **words,
            }
        main = [self.value_token("main", value) for value in MAIN_VALUES]
        sub = [self.value_token("sub", value) for value in SUB_VALUES]
        shared = {"value": list(dict.fromkeys(main + sub))}
        return {
            "relation": list(RELATION_TOKENS.values()),
            **(shared if self.config.value_tokens == "shared" else {"main_value": main, "sub_value": sub}),
            **words,
        }
