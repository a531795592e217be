"""Linear probes on hidden states, layer by layer, each with its controls."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .. import checks
from ..checks import Floats, Rng
from ..errors import ProbingError
from ..results import Result
from . import splits
from .splits import Codes, Split


@dataclass(frozen=True, kw_only=True)
class LayerProbe(Result):
    """`selectivity` is accuracy minus the control task's. `description_length` is in bits for all labels,
    and `compression` is how many times shorter that is than a uniform code. Folds are not replicates.
    """

    layer: int
    accuracy: float
    fold_accuracies: tuple[float, ...]
    control_accuracy: float
    selectivity: float
    description_length: float
    compression: float
    control_compression: float


@dataclass(frozen=True, kw_only=True)
class LayerProbes(Result):
    """What `linear_probes` found.

    `chance` is the share of the commonest class. `untrained` is empty if no such states were given.

    - `layers`: each layer's scores. `table()` gives them as a data frame.
    - `classes`, `items`: the labels' names, and the number of items.
    - `held_out_types`: whether the probe was tested on unseen words.
    """

    layers: tuple[LayerProbe, ...]
    untrained: tuple[LayerProbe, ...]
    chance: float
    classes: tuple[Any, ...]
    items: int
    held_out_types: bool

    def table(self) -> pd.DataFrame:
        """One row per layer and value of `weights` ("trained" or "untrained")."""
        rows = [
            {"weights": weights, **vars(probe), "chance": self.chance}
            for weights, probes in (("trained", self.layers), ("untrained", self.untrained))
            for probe in probes
        ]
        return pd.DataFrame(rows).drop(columns="fold_accuracies")


def linear_probes(
    states: ArrayLike,
    labels: ArrayLike,
    *,
    groups: ArrayLike,
    types: ArrayLike | None = None,
    hold_out_types: bool = False,
    untrained: ArrayLike | None = None,
    folds: int = 5,
    penalty: float = 1.0,
    control_code: bool = True,
    rng: Rng = 0,
) -> LayerProbes:
    """Cross-validated logistic regression from `states` (layers x items x width) to the items' labels.

    `groups` names each item's sentence: no group is on both sides of a split. `types` names each item's word.
    The control task gives each type an arbitrary label (each item, without `types`). With `hold_out_types`,
    no type is on both sides either. `untrained` holds the same items' states before training. States may be
    a list of layers of different widths. `penalty` weighs the L2 penalty on standardised features.

    - `labels`: each item's class.
    - `folds`: into how many parts the items are divided, each being tested once.
    - `control_code`: False spares a quarter of the fits, and leaves `control_compression` as NaN.
    - `rng`: a seed, or a NumPy generator, for whatever is drawn at random.

    Returns a `LayerProbes`.
    """
    checks.same_order(labels=labels, groups=groups, types=types)
    layers = _layers(states, "states")
    count = len(layers[0])
    before = [] if untrained is None else _layers(untrained, "untrained")
    if before and [layer.shape for layer in before] != [layer.shape for layer in layers]:
        raise ProbingError("untrained must have the same layers, items and widths as states.")
    classes, truth = checks.labelled(labels, "labels", count)
    group = checks.labelled(groups, "groups", count)[1]
    kind = np.arange(count) if types is None else checks.labelled(types, "types", count)[1]
    folds, penalty = checks.whole(folds, "folds", 2), checks.positive(penalty, "penalty")
    if len(classes) < 2:
        raise ProbingError(f"The probe needs at least 2 classes, but every label is {classes[0]!r}.")
    if hold_out_types and types is None:
        raise ProbingError("hold_out_types needs types: each item's word, such as its synonym.")

    generator = np.random.default_rng(rng)
    _need_two("groups", group, truth, classes)
    if hold_out_types:
        # More folds than a class has types would leave that class out of some tests.
        folds = min(folds, _need_two("types", kind, truth, classes))
        plan = splits.by_type(truth, group, kind, folds, generator)
    else:
        plan = splits.by_group(truth, group, min(folds, int(group.max()) + 1), generator)
    # A few types can be relabelled much like the truth by luck, so each fold gets a control task of its own.
    controls = []
    for _, test in plan.folds:
        held_out = np.isin(kind, kind[test]) & hold_out_types
        controls.append(splits.control_labels(truth, kind, held_out.astype(np.intp), generator))
    uniform = count * math.log2(len(classes))
    coded = (truth, controls[0]) if control_code else (truth,)

    def probe(index: int, layer: Floats) -> LayerProbe:
        hits, bits = np.zeros((len(plan.folds), 2)), np.zeros(2)
        for row, (split, control) in enumerate(zip(plan.folds, controls, strict=True)):
            hits[row] = _score(layer, split, (truth, control), len(classes), penalty)[0]
        for split in plan.stages:
            bits[: len(coded)] += _score(layer, split, coded, len(classes), penalty)[1]
        accuracy, control_accuracy = (hits.sum(axis=0) / count).tolist()
        return LayerProbe(
            layer=index,
            accuracy=accuracy,
            fold_accuracies=tuple((hits[:, 0] / [test.sum() for _, test in plan.folds]).tolist()),
            control_accuracy=control_accuracy,
            selectivity=accuracy - control_accuracy,
            description_length=float(bits[0]),
            compression=float(uniform / bits[0]),
            control_compression=float(uniform / bits[1]) if control_code else math.nan,
        )

    return LayerProbes(
        layers=tuple(probe(index, layer) for index, layer in enumerate(layers)),
        untrained=tuple(probe(index, layer) for index, layer in enumerate(before)),
        chance=float(np.bincount(truth).max() / count),
        classes=classes,
        items=count,
        held_out_types=hold_out_types,
    )


def _layers(states: Any, name: str) -> list[Floats]:
    shape = f"items x width, as {name} is layers x items x width"
    layers = [checks.numbers(layer, f"{name}[{i}]", ndim=2, shape=shape) for i, layer in enumerate(states)]
    if len({len(layer) for layer in layers}) != 1:
        raise ProbingError(f"{name} must hold one or more layers, all with the same number of items.")
    return layers


def _need_two(name: str, units: Codes, labels: Codes, classes: tuple[Any, ...]) -> int:
    """The fewest units that any class occurs in."""
    counts = [len(np.unique(units[labels == code])) for code in range(len(classes))]
    if min(counts) < 2:
        raise ProbingError(
            f"Class {classes[counts.index(1)]!r} occurs in only one of the {name}. "
            "It needs at least 2: one to learn from and one to test on."
        )
    return min(counts)


def _score(
    layer: Floats, split: Split, tasks: tuple[Codes, ...], classes: int, penalty: float
) -> tuple[Floats, Floats]:
    """For each task, the test items that a probe gets right, and the bits that it needs to send them."""
    from sklearn import config_context  # a slow import, which most commands do not need
    from sklearn.linear_model import LogisticRegression

    # scikit-learn 1.10 put alpha in the place of C, its inverse.
    strength = {"alpha": penalty} if hasattr(LogisticRegression(), "alpha") else {"C": 1 / penalty}
    train, test = split
    known, new = layer[train], layer[test]
    if len(known):
        centre, scale = known.mean(axis=0), known.std(axis=0)
        # A feature that is constant but for single-precision rounding must not be blown up into a signal.
        scale[scale <= 1e-6 * np.abs(centre)] = np.inf
        known, new = (known - centre) / scale, (new - centre) / scale
    hits, bits = np.zeros((2, len(tasks)))
    for index, labels in enumerate(tasks):
        seen = np.unique(labels[train])
        belief = np.zeros((len(new), classes))
        if len(seen) > 1:
            with config_context(assume_finite=True, skip_parameter_validation=True):
                model = LogisticRegression(**strength, tol=1e-3, max_iter=1000).fit(known, labels[train])
                belief[:, seen] = model.predict_proba(new)
        else:
            belief[:, seen] = 1.0
        # One imagined example of each class keeps the code finite for a class that the probe has not met.
        belief = (len(known) * belief + 1) / (len(known) + classes)
        hits[index] = (belief.argmax(axis=1) == labels[test]).sum()
        bits[index] = -np.log2(belief[np.arange(len(new)), labels[test]]).sum()
    return hits, bits
