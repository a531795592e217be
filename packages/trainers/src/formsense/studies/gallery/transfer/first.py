"""First languages after Papadimitriou and Jurafsky, "Injecting structural hints"."""

from collections.abc import Iterator

from numpy.random import Generator


def brackets(rng: Generator, may_cross: bool) -> list[str]:
    """Two to ten pairs, of twenty kinds."""
    unopened = rng.integers(20, size=rng.integers(2, 11)).tolist()
    unclosed: list[int] = []
    words = []
    while unopened or unclosed:
        if unopened and (not unclosed or rng.random() < 0.5):
            unclosed.append(unopened.pop())
            words.append(f"({unclosed[-1]}")
        else:
            place = rng.integers(len(unclosed)) if may_cross else -1
            words.append(f"{unclosed.pop(place)})")
    return words


def nested(rng: Generator) -> Iterator[dict[str, str]]:
    while True:
        yield {"text": " ".join(brackets(rng, may_cross=False))}


def crossing(rng: Generator) -> Iterator[dict[str, str]]:
    while True:
        yield {"text": " ".join(brackets(rng, may_cross=True))}


def unstructured(rng: Generator) -> Iterator[dict[str, str]]:
    """Random tokens, with the same frequencies and in rows of the same lengths."""
    tokens = [f"({kind}" for kind in range(20)] + [f"{kind})" for kind in range(20)]
    while True:
        yield {"text": " ".join(rng.choice(tokens, 2 * rng.integers(2, 11)))}
