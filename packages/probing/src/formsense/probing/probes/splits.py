"""Which items a linear probe learns from, and which it is tested on. No group is ever on both sides."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.intp]
Split = tuple[NDArray[np.bool_], NDArray[np.bool_]]

# The online code sends these shares of the groups in turn, doubling as in Voita and Titov 2020.
STAGES = (1 / 128, 1 / 64, 1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2)


@dataclass(frozen=True)
class Plan:
    """(train, test) masks. Within `folds`, and within `stages`, every item is tested exactly once."""

    folds: list[Split]
    stages: list[Split]


def by_group(labels: Codes, groups: Codes, folds: int, generator: np.random.Generator) -> Plan:
    fold = deal(groups, labels, folds, generator)
    count = groups.max() + 1
    stage = np.searchsorted(STAGES, generator.permutation(count) / count, side="right")[groups]
    return Plan(
        folds=[(fold != f, fold == f) for f in range(folds)],
        stages=[(stage < s, stage == s) for s in np.unique(stage)],
    )


def by_type(labels: Codes, groups: Codes, types: Codes, folds: int, generator: np.random.Generator) -> Plan:
    """Test on types that the probe never saw, in groups that it never saw."""
    fold = deal(types, labels, folds, generator)
    # A long sentence holds types of every fold. Testing half of the sentences at a time leaves the other half
    # to learn from; testing all at once would leave only the short ones.
    mixed = len(np.unique(groups * folds + fold)) > groups.max() + 1
    half = deal(groups, labels, 2, generator)
    parts = [half == 0, half == 1] if mixed else [np.ones(len(labels), dtype=bool)]

    def apart(known: NDArray[np.bool_], new: NDArray[np.bool_]) -> list[Split]:
        return [(known & ~part if mixed else known, new & part) for part in parts if (new & part).any()]

    return Plan(
        folds=[split for f in range(folds) for split in apart(fold != f, fold == f)],
        stages=[split for f in range(folds) for split in apart(fold < f, fold == f)],
    )


def deal(units: Codes, labels: Codes, folds: int, generator: np.random.Generator) -> Codes:
    """Each item's fold. Whole units are dealt in turn, class by class, so that folds have like classes."""
    label = one_label_each(units, labels, generator)
    order = np.lexsort((generator.random(len(label)), label))
    return (np.argsort(order) % folds)[units]


def one_label_each(units: Codes, labels: Codes, generator: np.random.Generator) -> Codes:
    """For each unit, the label of one of its items, drawn at random."""
    order = generator.permutation(len(units))
    return labels[order[np.unique(units[order], return_index=True)[1]]]


def control_labels(labels: Codes, types: Codes, blocks: Codes, generator: np.random.Generator) -> Codes:
    """Hewitt and Liang's control task: each type gets one arbitrary label.

    The types' labels are shuffled within each block. Shuffling across a held-out set would tie its classes to
    those left for training, and push the control below chance.
    """
    label, block = one_label_each(types, labels, generator), one_label_each(types, blocks, generator)
    for value in np.unique(block):
        label[block == value] = generator.permutation(label[block == value])
    return label[types]
