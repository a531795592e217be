"""A table of word vectors, and how words are found in it."""

import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from numpy.typing import NDArray

from .errors import ProbingError


@dataclass(frozen=True, kw_only=True, eq=False)
class Embeddings:
    """A vector for each token.

    `vectors[i]` belongs to `tokens[i]`. A run folder also gives the vectors before training (`initial`)
    and its corpus's token `classes`. A model's `tokenize` splits a word into tokens.

    - `tokens`, `vectors`: a list of strings, and a matrix with a row for each.
    """

    tokens: Sequence[str] = field(repr=False)
    vectors: NDArray[Any] = field(repr=False)
    initial: NDArray[Any] | None = field(default=None, repr=False)
    classes: Mapping[str, Sequence[str]] = field(default_factory=dict, repr=False)
    tokenize: Callable[[str], list[str]] | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        for name, matrix in (("vectors", self.vectors), ("initial", self.initial)):
            if matrix is not None and (matrix.ndim != 2 or len(matrix) != len(self.tokens)):
                raise ProbingError(
                    f"{name} needs a row for each of {len(self.tokens)} tokens, but has shape {matrix.shape}."
                )

    def rows(self, words: Sequence[str]) -> list[int]:
        """Where these words are in `vectors`. The error names every word that is missing or in pieces."""
        found = [self._find(word) for word in words]
        if problems := [problem for problem in found if isinstance(problem, str)]:
            raise ProbingError(
                f"{len(problems)} of {len(words)} words have no vector of their own: {'; '.join(problems)}. "
                "Replace them, or leave them out with --skip-missing."
            )
        return [row for row in found if isinstance(row, int)]

    def has(self, word: str) -> bool:
        return isinstance(self._find(word), int)

    @cached_property
    def _index(self) -> dict[str, int]:
        return {token: row for row, token in reversed(list(enumerate(self.tokens)))}

    def _find(self, word: str) -> int | str:
        """The word's row, or why it has none."""
        composed = unicodedata.normalize("NFC", word)  # an accent typed as a separate character
        pieces = self.tokenize(composed) if self.tokenize else [word if word in self._index else composed]
        if len(pieces) > 1:
            return f"{word!r} is {len(pieces)} pieces ({' + '.join(pieces)})"
        if pieces and pieces[0] in self._index:
            return self._index[pieces[0]]
        hint = f" (but {word.lower()!r} is)" if not self.tokenize and word.lower() in self._index else ""
        return f"{word!r} is not in the vocabulary{hint}"
