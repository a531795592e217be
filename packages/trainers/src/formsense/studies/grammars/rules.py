"""A grammar's rules, and how large a grammar and its sentences may be."""

from typing import NamedTuple

MOST_BYTES = 5_000_000  # of one file
MOST_RULES = 50_000
MOST_CATEGORIES = 1000
MOST_BRANCHES = 2000  # the symbols of all right sides that have two or more
LONGEST = 400  # words in a sentence
DEEPEST = 800  # categories on one path down a tree. Python's JSON writer follows only about 1,000


class Symbol(NamedTuple):
    """Quotation marks let a word have the spelling of a category."""

    name: str
    is_word: bool


class Rule(NamedTuple):
    left: str
    right: tuple[Symbol, ...]
    weight: float  # a probability, once the rules have been checked
    switch: str | None
    place: str  # its file and line, for a message

    @property
    def categories(self) -> list[str]:
        return [each.name for each in self.right if not each.is_word]

    @property
    def words(self) -> list[str]:
        return [each.name for each in self.right if each.is_word]
