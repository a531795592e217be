"""A corpus's connectives: their truth tables, their tokens and their order."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

# The result for the arguments 0 and 1, or for 00, 01, 10 and 11.
TABLES = {
    "AND": "0001",
    "OR": "0111",
    "NOT": "10",
    "XOR": "0110",
    "NAND": "1110",
    "NOR": "1000",
    "IMPLIES": "1101",
    "IFF": "1001",
    "XNOR": "1001",
}
_SIGNS = {"AND": "&", "OR": "|", "NOT": "~"}


class Connective(NamedTuple):
    name: str
    table: str
    synonyms: int
    arity: int
    sign: str  # in the `formula` column; a number after it makes a token
    item: str  # in `Formula.postfix`

    @property
    def tokens(self) -> list[str]:
        return [f"{self.sign}{k + 1}" for k in range(self.synonyms)]


class Language:
    """Connectives in a fixed order, so that the order in a settings file changes no row."""

    def __init__(self, definitions: Iterable[tuple[str, str, int]]) -> None:
        made = {
            name: Connective(
                name, table, synonyms, len(table) // 2, _SIGNS.get(name, name), _SIGNS.get(name, f"[{table}]")
            )
            for name, table, synonyms in sorted(definitions)
        }
        self.connectives = [made.pop(name) for name in _SIGNS if name in made] + list(made.values())
        self.unary = [each for each in self.connectives if each.arity == 1]
        self.binary = [each for each in self.connectives if each.arity == 2]
        self.by_name = {each.name: each for each in self.connectives}
        self.by_sign = {each.sign: each for each in self.connectives}
        self.items = {each.sign: each.item for each in self.connectives}

    def rivals(self, connective: Connective) -> list[Connective]:
        """The others that take as many arguments."""
        return [each for each in (self.unary, self.binary)[connective.arity - 1] if each is not connective]

    def postfix(self, formula: str) -> list[str]:
        """The `Formula.postfix` of a cell of the `formula` column, which is taken to be well-formed."""
        items, output, waiting = self.items, list[str](), list[str]()
        for token in formula.split(" "):
            if token == ")":
                output.append(waiting.pop())
            elif token in items:
                waiting.append(items[token])
            elif token != "(":
                output.append(token)
        return output


@lru_cache(maxsize=256)
def make_language(definitions: tuple[tuple[str, str, int], ...]) -> Language:
    """Equal definitions give the same object, which makes it a quick key for other caches."""
    return Language(definitions)


def standard(synonyms: int = 1) -> Language:
    return make_language(tuple((name, TABLES[name], synonyms) for name in _SIGNS))


STANDARD = standard()
