"""The task of Steinert-Threlkeld and Szymanik, "Learnability and Semantic Universals"."""

from collections.abc import Iterator
from typing import Any

from numpy.random import Generator

ZONES = ["both", "only_a", "only_b", "neither"]  # where an object is: in A∩B, A−B, B−A, or outside
TRUTH = {
    "at_least_4": lambda x: x.count("both") >= 4,
    "at_least_6_or_at_most_2": lambda x: not 2 < x.count("both") < 6,
    "at_least_3": lambda x: x.count("both") >= 3,
    "first_3": lambda x: [zone for zone in x if zone in ("both", "only_a")][:3] == ["both"] * 3,
    "not_all": lambda x: "only_a" in x,
    "not_only": lambda x: "only_b" in x,
}
UNIVERSALS = {  # the quantifier that obeys it, and the one that breaks it
    "monotonicity": ["at_least_4", "at_least_6_or_at_most_2"],
    "quantity": ["at_least_3", "first_3"],
    "conservativity": ["not_all", "not_only"],
}


def rows(rng: Generator, universal: str) -> Iterator[dict[str, Any]]:
    seen = set()  # no input comes twice, so that the unseen ones are balanced too
    while True:
        name, wanted = UNIVERSALS[universal][rng.integers(2)], rng.random() < 0.5
        while True:
            objects = [ZONES[int(4 * draw)] for draw in rng.random(rng.integers(1, 21)).tolist()]
            source = " ".join(f"{name}:{zone}" for zone in objects)
            if TRUTH[name](objects) == wanted and source not in seen:
                break
        seen.add(source)
        yield {"source": source, "target": "true" if wanted else "false", "groups": [f"quantifier={name}"]}
