"""A baseline that only remembers the forms of training sentences, whatever their symbols and synonyms."""

from collections import Counter
from collections.abc import Iterable, Sequence

from ..language.connectives import Language
from ..language.grammar import SEPARATOR


def template_counts(train: Iterable[str], sentences: Sequence[str], language: Language) -> list[int]:
    """How many training sentences have the template of each of `sentences`."""
    fixed = {token: c.sign for c in language.connectives for token in c.tokens} | {"(": "(", ")": ")"}

    def template(text: str) -> tuple[object, ...]:
        formula, _, assignment = text.partition(f" {SEPARATOR} ")
        numbers: dict[str, int] = {}
        form = [fixed.get(token) or numbers.setdefault(token, len(numbers)) for token in formula.split(" ")]
        words = assignment.split()
        values = dict(zip(words[::2], words[1::2], strict=True))
        return *form, *map(values.get, numbers)

    wanted = list(map(template, sentences))
    known = set(wanted)
    # Sentences of one template have one outline, which is far quicker to find.
    outlines = set(map(_outline, sentences))
    alike = (text for text in train if _outline(text) in outlines)
    counts = Counter(found for found in map(template, alike) if found in known)
    return [counts[each] for each in wanted]


def _outline(text: str) -> bytes:
    """The formula without the numbers of its symbols and synonyms."""
    return text.partition(f" {SEPARATOR} ")[0].encode().translate(None, b"0123456789")
