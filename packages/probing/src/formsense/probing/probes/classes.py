"""The exemplar probe on named classes of words: all of them together, and every pair."""

import itertools
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..checks import Rng
from ..embeddings import Embeddings
from ..errors import ProbingError, listed
from ..results import Result
from ..significance.permutation import adjust_p_values
from .exemplars import ExemplarProbe, exemplar_probe

MOST_CLASSES = 30


@dataclass(frozen=True, kw_only=True)
class Contrast(Result):
    """`adjusted_p_value` is the trained probe's, corrected by Holm's method over all the contrasts."""

    classes: tuple[str, ...]
    trained: ExemplarProbe
    untrained: ExemplarProbe | None
    adjusted_p_value: float


@dataclass(frozen=True, kw_only=True)
class ClassProbes(Result):
    """`contrasts` starts with all classes together. `tokens[i]` is the vocabulary's entry for `words[i]`."""

    contrasts: tuple[Contrast, ...]
    words: tuple[str, ...]
    tokens: tuple[str, ...]
    labels: tuple[str, ...]
    skipped: tuple[str, ...]


def probe_classes(
    embeddings: Embeddings,
    classes: Mapping[str, Sequence[str]] | None = None,
    *,
    skip_missing: bool = False,
    permutations: int = 9_999,
    rng: Rng = 0,
) -> ClassProbes:
    """Probe `classes`, by default a run's operators, beside the untrained vectors where there are any.

    One easy class lifts the joint score, so each pair is probed too. A word that is missing or in several
    pieces is an error, or with `skip_missing` is left out and named.

    - `embeddings`: what `load_embeddings` gave.
    - `permutations`: how many relabellings the p-value rests on.
    - `rng`: a seed, or a NumPy generator, for whatever is drawn at random.

    Returns `contrasts`, which has the scores of all classes together and then of each two, and the words that
    were `skipped`.
    """
    if classes is None:
        classes = {name: words for name, words in embeddings.classes.items() if name != "symbol"}
        if len(classes) < 2:
            raise ProbingError("These embeddings come with no operator classes. Give a file with --classes.")
    if not 2 <= len(classes) <= MOST_CLASSES:
        raise ProbingError(f"Give 2 to {MOST_CLASSES} classes, not {len(classes)}.")
    if any(isinstance(words, str) for words in classes.values()):
        raise ProbingError("Each class must be a list of words, not one string.")
    entries = [(word, name) for name, words in classes.items() for word in words]
    skipped = [word for word, _ in entries if skip_missing and not embeddings.has(word)]
    if skipped:
        warnings.warn(
            f"Left out, with no vector of their own: {listed(skipped, len(skipped))}.", stacklevel=2
        )
    words = [word for word, _ in entries if word not in skipped]
    labels = [name for word, name in entries if word not in skipped]
    rows = embeddings.rows(words)
    if small := [name for name in classes if labels.count(name) < 2]:
        raise ProbingError(
            f"A class needs at least 2 words with vectors, and these have fewer: {listed(small)}."
        )
    owners: dict[int, str] = {}
    for word, row in zip(words, rows, strict=True):
        if row in owners:
            raise ProbingError(
                f"{owners[row]!r} and {word!r} are one token, {embeddings.tokens[row]!r}. Keep one."
            )
        if not np.isfinite(embeddings.vectors[row]).all():
            raise ProbingError(f"The vector of token {word!r} holds NaN or infinity.")
        owners[row] = word

    def probe(matrix: np.ndarray, names: tuple[str, ...]) -> ExemplarProbe:
        kept = [i for i, label in enumerate(labels) if label in names]
        return exemplar_probe(
            matrix[[rows[i] for i in kept]],
            [labels[i] for i in kept],
            tokens=[words[i] for i in kept],
            permutations=permutations,
            rng=rng,
        )

    sets = list(dict.fromkeys([tuple(classes), *itertools.combinations(classes, 2)]))
    trained = [probe(embeddings.vectors, names) for names in sets]
    p_values = [result.p_value for result in trained]
    contrasts = [
        Contrast(
            classes=names,
            trained=result,
            untrained=None if embeddings.initial is None else probe(embeddings.initial, names),
            adjusted_p_value=float(p),
        )
        for names, result, p in zip(
            sets, trained, adjust_p_values(p_values) if permutations else p_values, strict=True
        )
    ]
    return ClassProbes(
        contrasts=tuple(contrasts),
        words=tuple(words),
        tokens=tuple(embeddings.tokens[row] for row in rows),
        labels=tuple(labels),
        skipped=tuple(skipped),
    )
