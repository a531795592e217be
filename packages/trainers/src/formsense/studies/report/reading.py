"""Turns the report's sentences into HTML in reading order, so that it knows where a term first appears."""

import re
from collections.abc import Mapping
from functools import cache

from markupsafe import Markup, escape

from .text import pieces


@cache
def _pattern(terms: tuple[str, ...]) -> re.Pattern[str]:
    names = "|".join(map(re.escape, sorted(terms, key=len, reverse=True)))
    return re.compile(rf"(?<![\w=./-])({names})s?(?![\w=/-])", re.IGNORECASE)


class Reader:
    def __init__(self) -> None:
        self._defined: set[tuple[str, str]] = set()
        self._waiting: dict[tuple[str, str], None] = {}
        self.place = 1  # of the next list of definitions

    def html(self, text: str, terms: Mapping[str, str], study: int) -> Markup:
        """A cited number links to its seeds, and a new term to its definition."""
        parts = []
        for piece, target in pieces(text):
            if isinstance(target, int):
                parts.append(
                    Markup('<a class="seeds" href="#seeds-{}-{}">{}</a>').format(study, target, piece)
                )
                continue
            end = 0
            for found, (_, meaning) in self._new(piece, terms):
                link = Markup('<a class="term" href="#terms-{}" title="{}">{}</a>')
                parts += [escape(piece[end : found.start()]), link.format(self.place, meaning, found[0])]
                end = found.end()
            parts.append(escape(piece[end:]))
        return Markup().join(parts)

    def note(self, text: str, terms: Mapping[str, str]) -> str:
        """For text that cannot hold a link, such as a heading."""
        self._new(text, terms)
        return text

    def _new(self, text: str, terms: Mapping[str, str]) -> list[tuple[re.Match[str], tuple[str, str]]]:
        entries, new = {term.casefold(): (term, meaning) for term, meaning in terms.items()}, []
        for found in _pattern(tuple(terms)).finditer(text):
            entry = entries.get(found[1].casefold())
            if entry and entry not in self._defined and entry not in self._waiting:
                self._waiting[entry] = None
                new.append((found, entry))
        return new

    def definitions(self, terms: Mapping[str, str], *, folded: bool = False) -> list[tuple[str, str]]:
        """Those that are due, and those that they use. A reader may never open what is `folded`."""
        done: list[tuple[str, str]] = []
        while rest := list(self._waiting)[len(done) :]:
            done += rest
            self.note(" ".join(meaning for _, meaning in rest), terms)
        self._defined.update(() if folded else done)
        self._waiting.clear()
        self.place += bool(done)
        return done
