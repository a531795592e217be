"""After Huang et al., "A Formal Framework for Understanding Length Generalization in Transformers"."""

from collections.abc import Iterator
from typing import Any

from numpy.random import Generator


def rows(rng: Generator, task: str, shortest: int, longest: int) -> Iterator[dict[str, Any]]:
    while True:
        length = rng.integers(shortest, longest + 1)
        words = rng.choice(["0", "1"], length).tolist()
        ones = words.count("1")
        if task == "copy":  # no token comes twice
            words = [f"w{number}" for number in rng.permutation(30)[:length]]
            target = " ".join(words)
        elif task == "parity":
            target = "odd" if ones % 2 else "even"
        elif 2 * ones != length:  # majority
            target = "1" if 2 * ones > length else "0"
        else:  # a tie has no majority
            continue
        yield {"source": " ".join(words), "target": target, "groups": [f"length={length}"]}
