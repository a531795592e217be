"""Turns the report's sentences into HTML in reading order, so that it knows where a term first appears."""

import re
from collections.abc import Mapping
from functools import cache
from itertools import count

from markupsafe import Markup, escape

from .text import pieces

Entry = tuple[str, str]  # a term and its meaning
# Such as depth=2, t_heavy or medium-lstm. One that is longer than a phone's line has to break somewhere.
_NAME = re.compile(
    r"((?<!\S)(?:switch (?=\d+=))?(?=\S{1,36}(?!\S))\S*(?:\w[_=]|\b(?:small|medium|large|c|t)-)\S*)"
)


@cache
def _pattern(terms: tuple[str, ...]) -> re.Pattern[str]:
    """A term with a hyphen may be part of a name, as c-light is of c-light_balanced."""
    names = "|".join(map(re.escape, sorted(terms, key=len, reverse=True)))
    before = r"(?:(?<![\w=./-])|(?<=_)(?=\w-))"
    after = r"(?:(?![\w=/-])|(?<=-\w{5})(?=_))"
    return re.compile(rf"{before}((?a:{names}))s?{after}", re.IGNORECASE)


def _whole(html: Markup, is_name: object) -> Markup:
    return Markup('<span class="name">{}</span>').format(html) if is_name else html


def unbroken(text: str) -> Markup:
    """A name goes to the next line as a whole."""
    return Markup().join(_whole(escape(part), index % 2) for index, part in enumerate(_NAME.split(text)))


class Reader:
    def __init__(self) -> None:
        self._defined: dict[Entry, tuple[int, bool]] = {}  # its number, and whether its place is folded
        self._waiting: dict[Entry, int] = {}
        self._terms: Mapping[str, str] = {}
        self._study = 0
        self._folded = False
        self._numbers = count(1)

    def enter(self, study: int, terms: Mapping[str, str], folded: bool = False) -> str:
        """Say which part of the page comes next. A reader may never open one that is `folded`."""
        self._study = study
        self._terms = terms
        self._folded = folded
        return ""

    def html(self, text: str) -> Markup:
        """A cited number links to its seeds, and a new term to its definition."""
        parts = []
        for piece, target in pieces(text):
            if isinstance(target, int):
                link = Markup('<a class="seeds" href="#seeds-{}-{}">{}</a>')
                parts.append(link.format(self._study, target, self.note(piece)))
            else:
                parts += [
                    _whole(self._linked(part), index % 2) for index, part in enumerate(_NAME.split(piece))
                ]
        return Markup().join(parts)

    def _linked(self, text: str) -> Markup:
        parts = []
        end = 0
        for found, meaning, number in self._new(text):
            link = Markup('<a class="term" href="#term-{}" title="{}">{}</a>')
            parts += [escape(text[end : found.start()]), link.format(number, meaning, found[0])]
            end = found.end()
        return Markup().join([*parts, escape(text[end:])])

    def note(self, text: str) -> Markup:
        """For text that cannot hold a link, such as a heading."""
        self._new(text)
        return unbroken(text)

    def _new(self, text: str) -> list[tuple[re.Match[str], str, int]]:
        """Each term that the reader may not have met, with its meaning and the number of its definition."""
        new = {}
        for found in _pattern(tuple(self._terms)).finditer(text):
            entry = next(each for each in self._terms.items() if each[0].casefold() == found[1].casefold())
            number, hidden = self._defined.get(entry, (0, True))
            if hidden and entry not in self._waiting and entry not in new:
                if not (number and self._folded):
                    number = self._waiting[entry] = next(self._numbers)
                new[entry] = found, entry[1], number
        return list(new.values())

    def definitions(self) -> list[tuple[int, str, str]]:
        """Those that are due, and those that they use, in the order of the alphabet."""
        done: list[Entry] = []
        while rest := list(self._waiting)[len(done) :]:
            done += rest
            self._new(" ".join(meaning for _, meaning in rest))
        due = [(self._waiting[entry], *entry) for entry in sorted(done, key=lambda entry: entry[0].lower())]
        self._defined |= {entry: (number, self._folded) for entry, number in self._waiting.items()}
        self._waiting.clear()
        return due
