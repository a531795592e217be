import csv
import re
from pathlib import Path

import numpy as np
import pulp
import pytest
from hypothesis import example, given, settings, strategies as st
from scipy.optimize import linprog

from formsense.attitude_corpora import CONDITIONS, DISTRIBUTIONS, AttitudeConfig, AttitudeError, allocate
from formsense.attitude_corpora.allocation import split_counts

with (Path(__file__).parent / "data/attitude-allocation.csv").open() as file:
    OPTIMA = {row["dataset"]: row for row in csv.DictReader(file)}

VERBS = {"equal": (1, 1, 1), "c-light": (58, 21, 21), "c-heavy": (42, 42, 16)}
VALUES = {"balanced": (1, 1, 1), "t-medium": (2, 1, 1), "t-heavy": (93, 3.5, 3.5)}
MARGINS = np.array(
    [
        [(verb in c.allowed_verbs) / len(c.allowed_verbs) for c in CONDITIONS]
        for verb in ("factive", "contrafactive", "non-factive")
    ]
    + [[c.name[1] == letter for c in CONDITIONS] for letter in "TFP"]
)


def own(verbs, values, **settings):
    config = AttitudeConfig(proportions={"own": {"verbs": verbs, "main_values": values}}, **settings)
    return np.array(list(allocate("own", config).values()))


def wanted(verbs, values, size):
    return size * np.concatenate([np.divide(verbs, sum(verbs)), np.divide(values, sum(values))])


def scipy_program(objective, verbs, values, size, least, band=None, floors=None):
    """Over 21 counts, the lowest, the highest, and a level under the counts whose floor is None."""
    floors, unit = floors or [None] * 21, np.eye(24)
    rows = [unit[21] - unit[i] for i in range(21)] + [unit[i] - unit[22] for i in range(21)]
    rows += [unit[23] - unit[i] for i in range(21) if floors[i] is None] + [unit[22] - unit[21]]
    bounds = [(least if floor is None else floor - 1e-6, 90_000) for floor in floors] + [(0, 90_000)] * 3
    limits = [0] * (len(rows) - 1) + [size if band is None else band + 1e-6]
    margins = np.pad(MARGINS, ((0, 0), (0, 3)))
    return linprog(objective @ unit, rows, limits, margins, wanted(verbs, values, size), bounds).fun


def scipy_band(*problem):
    return scipy_program(np.eye(24)[22] - np.eye(24)[21], *problem)


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_the_nine_distributions(name):
    counts = np.array(list(allocate(name).values()))
    verbs, values = name.split("_")
    assert counts.sum() == 160_000
    assert counts.min() >= 200
    assert np.ptp(counts) == pytest.approx(float(OPTIMA[name]["band"]), abs=2)
    assert MARGINS @ counts == pytest.approx(wanted(VERBS[verbs], VALUES[values], 160_000), abs=1)
    assert [sum(part.values()) for part in split_counts(allocate(name)).values()] == [128_000, 16_000, 16_000]

    unbounded = list(allocate(name, AttitudeConfig(min_per_condition=0)).values())
    assert np.ptp(unbounded) == pytest.approx(float(OPTIMA[name]["band_without_minimum"]), abs=2)


@pytest.mark.parametrize("name", ["c-light_t-medium", "c-heavy_balanced"])
def test_ties_are_broken_by_leximin(name):
    """The judge finds the stuck counts by trying to raise each, where the package reads dual prices."""
    problem = (VERBS[name.split("_")[0]], VALUES[name.split("_")[1]], 160_000, 200)
    band, floors, unit = scipy_band(*problem), [None] * 21, np.eye(24)
    while None in floors:
        level = -scipy_program(-unit[23], *problem, band, floors)
        raised = [level if floor is None else floor for floor in floors]
        for i in (i for i in range(21) if floors[i] is None):
            if -scipy_program(-unit[i], *problem, band, raised) < level + 0.01:
                floors[i] = level
    assert list(allocate(name).values()) == pytest.approx(floors, abs=1)


@pytest.mark.parametrize("options", [{"solver": "ipm"}, {"presolve": "off", "simplex_strategy": 4}])
def test_another_algorithm_gives_the_same_counts(monkeypatch, options):
    configs = [AttitudeConfig(), AttitudeConfig(size=1001)]
    usual, highs = [allocate(n, c) for n in DISTRIBUTIONS for c in configs], pulp.HiGHS
    monkeypatch.setattr(pulp, "HiGHS", lambda msg: highs(msg=msg, **options))
    assert [allocate(n, c) for n in DISTRIBUTIONS for c in configs] == usual


@pytest.mark.parametrize("size", [1001, 123_457])
@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_odd_sizes_sum_exactly_and_keep_the_mirror(name, size):
    counts = allocate(name, AttitudeConfig(size=size))
    assert sum(counts.values()) == size
    assert min(counts.values()) >= size // 800
    if not name.startswith("c-light"):
        for (relation, main, sub), count in counts.items():
            mirror = {"C": "I", "I": "C"}.get(relation, "U") + main + {"T": "F", "F": "T"}.get(sub, "U")
            assert abs(count - counts[mirror]) <= 1


WEIGHTS = st.tuples(*[st.integers(1, 100) | st.sampled_from([0, 0.01, 3.5])] * 3).filter(any)


@settings(max_examples=80)
@given(WEIGHTS, WEIGHTS, st.integers(63, 3000) | st.integers(63, 900_000), st.none() | st.integers(0, 500))
@example((0, 100, 0), (1, 1, 1), 160_000, None)
@example((1, 1, 1), (1, 1, 1), 63, 500)
def test_any_request_is_met_or_answered_with_one_that_can_be(verbs, values, size, minimum):
    least = max(1, size // 800) if minimum is None else minimum
    band = scipy_band(verbs, values, size, least)
    if band is not None:
        counts = own(verbs, values, size=size, min_per_condition=minimum)
        assert counts.sum() == size
        assert least <= counts.min() <= counts.max() <= 90_000
        assert np.ptp(counts) == pytest.approx(band, abs=2)
        assert MARGINS @ counts == pytest.approx(wanted(verbs, values, size), abs=2)
        return

    with pytest.raises(AttitudeError) as caught:
        own(verbs, values, size=size, min_per_condition=minimum)
    message = str(caught.value).replace(",", "")
    if near := re.search(
        r'At size (\d+) and min_per_condition (\d+) .* "(.+)" main_values = "(.+)"', message
    ):
        own(near[3], near[4], size=int(near[1]), min_per_condition=int(near[2]))
        return
    for remedy in message.split("Use ")[1].replace(" or less", "").split(" or "):
        changes = {key: int(value) for key, value in re.findall(r"(\w+) = (\d+)", remedy)}
        assert changes
        own(verbs, values, **{"size": size, "min_per_condition": minimum} | changes)


def test_a_share_of_zero_conflicts_with_the_minimum():
    with pytest.raises(
        AttitudeError, match=r"verb shares 0:100:0 .* non-empty: factive has a share of 0.* CTT"
    ):
        own("0:100:0", "balanced")
    assert own("0:100:0", "balanced", min_per_condition=0) @ MARGINS[1] == 160_000


def test_shares_that_conflict_only_together():
    # A non-factive never fails, so 80% non-factives leave 20% for failures.
    with pytest.raises(
        AttitudeError, match=r"10:10:80 and the main-value shares 10:10:80 .* together.*nearest"
    ):
        own("1:1:8", "1:1:8")


def test_a_size_too_small_names_the_smallest_that_works():
    # Failures are 3.5% of the rows and have 9 conditions: 9 * 200 / 0.035 = 51,428.6.
    with pytest.raises(AttitudeError, match=r"too small .* size = 51429, or min_per_condition = 3\."):
        allocate("equal_t-heavy", AttitudeConfig(size=1000, min_per_condition=200))
    assert min(allocate("equal_t-heavy", AttitudeConfig(size=51_429, min_per_condition=200)).values()) == 200
    with pytest.raises(AttitudeError, match="too small"):
        allocate("equal_t-heavy", AttitudeConfig(size=51_428, min_per_condition=200))


@pytest.mark.parametrize("size", [810_001, 10**18])
def test_a_size_too_large_names_the_largest_that_works(size):
    # A third of the rows are true, and those have 3 conditions: 9 * 90,000.
    with pytest.raises(AttitudeError, match=r"90,000 distinct beliefs .* size = 810000 or less"):
        allocate("equal_balanced", AttitudeConfig(size=size))
    assert max(allocate("equal_balanced", AttitudeConfig(size=810_000)).values()) == 90_000


def test_sizes_at_the_edge_of_sense():
    with pytest.raises(AttitudeError, match="no rows for validation"):
        allocate("equal_balanced", AttitudeConfig(size=5, min_per_condition=0))
    with pytest.raises(AttitudeError, match="min_per_condition 90,001 needs more"):
        allocate("equal_balanced", AttitudeConfig(min_per_condition=90_001))


@given(st.lists(st.integers(0, 12) | st.integers(0, 90_000), min_size=1, max_size=21))
def test_each_condition_is_split_80_10_10(totals):
    train, validation, test = split_counts(dict(enumerate(totals))).values()
    for name, total in enumerate(totals):
        assert train[name] + validation[name] + test[name] == total
        assert abs(validation[name] - total / 10) < 1 and abs(test[name] - total / 10) < 1
        assert min(train[name], validation[name], test[name]) >= 1 if total >= 3 else train[name] == total
