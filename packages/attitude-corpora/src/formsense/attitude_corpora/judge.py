"""Judges one stored row. It imports nothing from the generator, so that the two cannot share a mistake.

The generator derives conditions from meanings and spells clauses from tables. Here the conditions are the
paper's printed table, and the clauses follow from rules of English.
"""

from collections.abc import Mapping
from typing import Any

_F, _C, _N = ["factive"], ["contrafactive"], ["non-factive"]

# Table 3 of "Transformers Learning Contrafactives": the allowed verbs, and whether the clause matches.
TABLE = {
    **{"CTT": (_F, True), "ITF": (_C, True), "UTU": (_N, True)},
    **{"CFT": (_F, False), "CFF": (_C, False), "CFU": (_N, False)},
    **{"IFT": (_F, False), "IFF": (_C, False), "IFU": (_N, False)},
    **{"UFT": (_F, False), "UFF": (_C, False), "UFU": (_N, False)},
    **{"CPT": (_C, True), "CPF": (_F, False), "CPU": (_F + _C, False)},
    **{"IPT": (_C, False), "IPF": (_F, True), "IPU": (_F + _C, False)},
    **{"UPT": (_C, False), "UPF": (_F, False), "UPU": (_F + _C, True)},
}
MAIN_LETTERS = {"true": "T", "false": "F", "failure": "P"}

_CATEGORIES = ("verb", "agent", "ingredient", "spice", "dish", "meal", "day")
_IRREGULAR = {"eat": "ate", "buy": "bought"}


def _tensed(verb: str, day: str) -> str:
    if day.endswith("yesterday"):
        return _IRREGULAR.get(verb, f"{verb}ed")
    return f"will-{verb}" if day.endswith("tomorrow") else f"{verb}s"


class Judge:
    """Holds the words that a manifest declares."""

    def __init__(self, manifest: Mapping[str, Any]) -> None:
        main, sub = ("", "") if manifest["settings"]["value_tokens"] == "shared" else ("main-", "sub-")
        self.letters = [
            {"compatible": "C", "incompatible": "I", "world-unknown": "U"},
            {main + value: letter for value, letter in MAIN_LETTERS.items()},
            {f"{sub}true": "T", f"{sub}false": "F", f"{sub}unknown": "U"},
        ]
        places = [*self.letters, *(manifest["token_classes"][category] for category in _CATEGORIES)]
        self.source_words = [set(words) & set(manifest["vocabulary"]) for words in places]
        self.target_words = [set(slot["words"]) for slot in manifest["slots"]]

    def fault(self, row: Mapping[str, Any]) -> str | None:
        """The first thing that is wrong with the row, if anything is."""
        source, target = (row["source"] or "").split(" "), (row["target"] or "").split(" ")
        for column, words, places in (
            ("source", source, self.source_words),
            ("target", target, self.target_words),
        ):
            if len(words) != len(places) or not all(map(set.__contains__, places, words)):
                return f"{column} {row[column]!r} does not have one of the language's words in each place"
        name = "".join(map(dict.__getitem__, self.letters, source))
        if name not in TABLE:
            return f"source {row['source']!r} asks for {name}, which no ascription can meet"

        verbs, matching = TABLE[name]
        verb, agent, ingredient, spice, dish, meal, day = source[3:]
        clause = [agent, _tensed(verb, day), f"{ingredient}-{spice}", dish, "for", meal, day]
        kind = "matching" if matching else "non-matching"
        if target[0] not in verbs:
            return f"target has the verb {target[0]}, and {name} allows only {' or '.join(verbs)}"
        if (target[1:] == clause) != matching:
            return f"target {row['target']!r} is not a {kind} clause for {' '.join(source[3:])!r}"

        expected = {
            "accepted": [verbs, *([word] if matching or word == "for" else [] for word in clause)],
            "forbidden": None if matching else ["", *clause[:4], "", *clause[5:]],
            "groups": [*(f"verb={allowed}" for allowed in verbs), f"condition={name}", f"clause={kind}"],
            "condition": name,
            "allowed_verbs": verbs,
            "matching": matching,
            "matching_clause": " ".join(clause),
        }
        for column, value in expected.items():
            if row[column] != value:
                return f"{column} is {row[column]!r}, and should be {value!r}"
        return None
