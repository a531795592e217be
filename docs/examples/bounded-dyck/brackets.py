"""After Hewitt et al., "RNNs can generate bounded hierarchical languages with optimal memory"."""

from collections.abc import Iterator

from numpy.random import Generator

from formsense.studies import Item, metric

DEEPEST = 3


def rows(rng: Generator, kinds: int, shortest: int, longest: int) -> Iterator[dict[str, str]]:
    while True:
        words: list[str] = []
        unclosed: list[int] = []
        while unclosed or not words or rng.random() < 0.5:  # with nothing open, the string may end
            if not unclosed or (len(unclosed) < DEEPEST and rng.random() < 0.5):
                unclosed.append(int(rng.integers(kinds)))
                words.append(f"({unclosed[-1]}")
            else:
                words.append(f"{unclosed.pop()})")
        if shortest <= len(words) <= longest:
            yield {"text": " ".join(words)}


@metric(better="higher")
def closing(item: Item) -> Iterator[tuple[str, bool]]:
    """How often the right closing bracket gets over 0.8 of the probability of all closing brackets."""
    opened = []
    for place, word in enumerate(item.target):
        if word.startswith("("):
            opened.append(place)
        else:
            expected = item.predictions[place]
            closers = sum(expected[token] for token in expected if token.endswith(")"))
            yield f"distance={place - opened.pop()}", expected[word] > 0.8 * closers
