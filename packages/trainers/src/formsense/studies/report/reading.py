"""Turns the report's sentences into HTML in reading order, so that it knows where a term first appears."""

import re
from collections.abc import Mapping
from functools import cache

from markupsafe import Markup, escape

from .text import pieces

Entry = tuple[str, str]  # a term and its meaning


@cache
def _pattern(terms: tuple[str, ...]) -> re.Pattern[str]:
    names = "|".join(map(re.escape, sorted(terms, key=len, reverse=True)))
    return re.compile(rf"(?<![\w=./-])((?a:{names}))s?(?![\w=/-])", re.IGNORECASE)


class Reader:
    def __init__(self) -> None:
        self._defined: dict[Entry, tuple[int, bool]] = {}  # where, and whether that is folded
        self._waiting: dict[Entry, None] = {}
        self._terms: Mapping[str, str] = {}
        self._study = 0
        self._folded = False
        self.place = 1  # of the next list of definitions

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
            new = self._new(piece)
            end = 0
            if isinstance(target, int):
                link = Markup('<a class="seeds" href="#seeds-{}-{}">{}</a>')
                parts.append(link.format(self._study, target, piece))
                continue
            for found, meaning, place in new:
                link = Markup('<a class="term" href="#terms-{}" title="{}">{}</a>')
                parts += [escape(piece[end : found.start()]), link.format(place, meaning, found[0])]
                end = found.end()
            parts.append(escape(piece[end:]))
        return Markup().join(parts)

    def note(self, text: str) -> str:
        """For text that cannot hold a link, such as a heading."""
        self._new(text)
        return text

    def _new(self, text: str) -> list[tuple[re.Match[str], str, int]]:
        """Each term that the reader may not have met, with its meaning and the place of its definition."""
        new = {}
        for found in _pattern(tuple(self._terms)).finditer(text):
            entry = next(each for each in self._terms.items() if each[0].casefold() == found[1].casefold())
            place, hidden = self._defined.get(entry, (0, True))
            if hidden and entry not in self._waiting and entry not in new:
                if not (place and self._folded):
                    self._waiting[entry] = None
                    place = self.place
                new[entry] = found, entry[1], place
        return list(new.values())

    def definitions(self) -> list[Entry]:
        """Those that are due, and those that they use."""
        done: list[Entry] = []
        while rest := list(self._waiting)[len(done) :]:
            done += rest
            self.note(" ".join(meaning for _, meaning in rest))
        self._defined |= dict.fromkeys(done, (self.place, self._folded))
        self._waiting.clear()
        self.place += bool(done)
        return done
