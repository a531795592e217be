"""Judges one stored row. It imports nothing from the generator, so that the two cannot share a mistake.

The generator derives conditions from meanings and spells clauses from tables. Here the paper's language has
its printed table and rules of English, and a user's is read from the settings as they were recorded.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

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
LABELS = {"T": "true", "F": "false", "P": "failure"}

# The values of a clause that each presupposition admits. Then the value of an ascription that does not fail,
# with the believed clause and with another.
_ADMITS = {"truth": "T", "falsity": "F", "unknown": "U", "nothing": "TFU"}
_VALUES = {"belief": "TF", "absence": "FT"}
_PAPER = {"factive": ("T", "TF"), "contrafactive": ("F", "TF"), "non-factive": ("TFU", "TF")}
_CATEGORIES = ("verb", "agent", "ingredient", "spice", "dish", "meal", "day")
_IRREGULAR = {"eat": "ate", "buy": "bought"}


class Cell(NamedTuple):
    """What the rows of one condition count toward."""

    verbs: list[str]
    matching: bool
    label: str


class Judge(ABC):
    """Holds the verbs and words that a manifest declares."""

    def __init__(self, manifest: Mapping[str, Any]) -> None:
        self.settings, classes = manifest["settings"], manifest["token_classes"]
        self.lexicon, self.verbs = self.settings.get("lexicon", {}), dict(_PAPER)
        for verb, meaning in self.settings.get("verbs", {}).items():
            if meaning:
                self.verbs[verb] = _ADMITS[meaning["presupposes"]], _VALUES[meaning["asserts"]]
            else:
                del self.verbs[verb]
        self.vocabulary = set(manifest["vocabulary"])
        self.belief_words = [
            set(classes[name]) & set(self.lexicon.get(name, classes[name])) & self.vocabulary
            for name in _CATEGORIES
        ]
        self.target_words = [set(slot["words"]) for slot in manifest["slots"]]
        self.cells: dict[str, Cell] = {}

    def value(self, verb: str, believed: bool, clause_value: str) -> str:
        admitted, values = self.verbs[verb]
        return values[not believed] if clause_value in admitted else "P"

    def tensed(self, verb: str, day: str) -> str:
        if "day" in self.lexicon:
            tense = self.lexicon["day"][day]
        else:
            tense = (
                "past" if day.endswith("yesterday") else "future" if day.endswith("tomorrow") else "present"
            )
        forms = _IRREGULAR.get(verb, f"{verb}ed"), f"{verb}s", f"will-{verb}"
        past, present, future = self.lexicon["verb"][verb] if "verb" in self.lexicon else forms
        return {"past": past, "present": present, "future": future}[tense]

    def clause(self, belief: Sequence[str]) -> list[str]:
        verb, agent, ingredient, spice, dish, meal, day = belief
        preposition = self.lexicon.get("preposition", "for")
        return [agent, self.tensed(verb, day), f"{ingredient}-{spice}", dish, preposition, meal, day]

    @abstractmethod
    def fault(self, row: Mapping[str, Any]) -> str | None:
        """The first thing that is wrong with the row, if anything is."""


def judge_of(manifest: Mapping[str, Any]) -> Judge:
    return (_Hearer if manifest["settings"].get("task") == "comprehension" else _Speaker)(manifest)


def _fits(words: Sequence[str], places: Sequence[set[str]]) -> bool:
    return len(words) == len(places) and all(map(set.__contains__, places, words))


def _first_wrong(row: Mapping[str, Any], expected: Mapping[str, Any]) -> str | None:
    for column, value in expected.items():
        if row[column] != value:
            return f"{column} is {row[column]!r}, and should be {value!r}"
    return None


class _Speaker(Judge):
    def __init__(self, manifest: Mapping[str, Any]) -> None:
        super().__init__(manifest)
        main, sub = ("", "") if self.settings["value_tokens"] == "shared" else ("main-", "sub-")
        self.letters = [
            {"compatible": "C", "incompatible": "I", "world-unknown": "U"},
            {main + value: letter for letter, value in LABELS.items()},
            {f"{sub}true": "T", f"{sub}false": "F", f"{sub}unknown": "U"},
        ]
        self.source_words = [*(set(words) & self.vocabulary for words in self.letters), *self.belief_words]
        table = TABLE if self.verbs == _PAPER else self.best_ascriptions()
        self.cells = {name: Cell(*answer, LABELS[name[1]]) for name, answer in table.items()}

    def best_ascriptions(self) -> dict[str, tuple[list[str], bool]]:
        """Try everything that could be said, and keep what ranks highest in each situation."""
        said: dict[str, list[tuple[tuple[bool, bool], str]]] = {}
        for relation, own in ("CT", "IF", "UU"):
            for verb, (believed, value) in product(self.verbs, [(True, own), *product([False], "TFU")]):
                rank = len(self.verbs[verb][0]) == 1, believed
                said.setdefault(relation + self.value(verb, believed, value) + value, []).append((rank, verb))
        best = {name: max(options)[0] for name, options in said.items()}
        return {name: ([v for rank, v in said[name] if rank == top], top[1]) for name, top in best.items()}

    def fault(self, row: Mapping[str, Any]) -> str | None:
        source, target = (row["source"] or "").split(" "), (row["target"] or "").split(" ")
        for column, words, places in (
            ("source", source, self.source_words),
            ("target", target, self.target_words),
        ):
            if not _fits(words, places):
                return f"{column} {row[column]!r} does not have one of the language's words in each place"
        name = "".join(map(dict.__getitem__, self.letters, source))
        if name not in self.cells:
            return f"source {row['source']!r} asks for {name}, which no ascription can meet"

        (verbs, matching, _), clause = self.cells[name], self.clause(source[3:])
        kind = "matching" if matching else "non-matching"
        if target[0] not in verbs:
            return f"target has the verb {target[0]}, and {name} allows only {' or '.join(verbs)}"
        if (target[1:] == clause) != matching:
            return f"target {row['target']!r} is not a {kind} clause for {' '.join(source[3:])!r}"

        places_free = [
            (word, len(words) > 1) for word, words in zip(clause, self.target_words[1:], strict=True)
        ]
        expected = {
            "accepted": [verbs, *([] if free and not matching else [word] for word, free in places_free)],
            "forbidden": None if matching else ["", *(word * free for word, free in places_free)],
            "groups": [*(f"verb={allowed}" for allowed in verbs), f"condition={name}", f"clause={kind}"],
            "condition": name,
            "allowed_verbs": verbs,
            "matching": matching,
            "matching_clause": " ".join(clause),
        }
        return _first_wrong(row, expected)


class _Hearer(Judge):
    """Reads the belief, the world and the ascription out of `source`, and works out the label from them."""

    def __init__(self, manifest: Mapping[str, Any]) -> None:
        super().__init__(manifest)
        # From the world's last token, and how many of its words are not the clause's, to the clause's value.
        contradiction = {"polarity": ("fails", 0), "substitution": ("holds", 1)}[self.settings["spelling"]]
        self.worlds = {("holds", 0): "T", contradiction: "F", ("unknown", 0): "U"}
        for verb, believed, value in product(self.verbs, (True, False), "TFU"):
            cell = Cell([verb], believed, LABELS[self.value(verb, believed, value)])
            self.cells[f"{verb}-{'NM'[believed]}{value}"] = cell

    def fault(self, row: Mapping[str, Any]) -> str | None:
        source = (row["source"] or "").split(" ")
        if len(source) != 23 or not self.vocabulary.issuperset(source):
            return f"source {row['source']!r} is not 23 tokens of the vocabulary"
        belief, fact, polarity, verb, stated = source[:7], source[7:14], source[14], source[15], source[16:]
        if verb not in self.verbs or not all(
            _fits(part, self.belief_words) for part in (belief, fact, stated)
        ):
            return f"source {row['source']!r} is not a belief, a world and an ascription"
        from_belief, from_world = (sum(map(str.__ne__, stated, other)) for other in (belief, fact))
        if from_belief > 1:
            return f"the clause of {row['source']!r} differs from the belief in {from_belief} words"
        if not (value := self.worlds.get((polarity, from_world))):
            return f"the world of {row['source']!r} is not spelled by {self.settings['spelling']}"

        name = f"{verb}-{'MN'[from_belief]}{value}"
        _, matching, label = self.cells[name]
        world = {"T": "agrees", "F": "contradicts", "U": "silent"}[value]
        kind = "matching" if matching else "non-matching"
        expected = {
            "label": label,
            "target": label,
            "accepted": [[label]],
            "forbidden": None,
            "groups": f"verb={verb} condition={name} clause={kind} world={world} label={label}".split(),
            "condition": name,
            "verb": verb,
            "matching": matching,
            "world": world,
        }
        return _first_wrong(row, expected)
