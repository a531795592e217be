import hashlib
import json
from collections import Counter

import pytest
from scipy.stats import binomtest, chisquare

from formsense.attitude_corpora import AttitudeConfig, allocate, build, stats, verify
from formsense.attitude_corpora.allocation import split_counts
from formsense.attitude_corpora.language import Language
from formsense.attitude_corpora.production import draw
from formsense.attitude_corpora.rows import sample


def manifest(root, name="equal_balanced"):
    return json.loads((root / name / "corpus.json").read_text())


@pytest.fixture(scope="module")
def rows(tmp_path_factory, read_rows):
    root = tmp_path_factory.mktemp("rows")
    build(root, "equal_balanced", AttitudeConfig(size=8000))
    return read_rows(root)


@pytest.mark.parametrize(
    ("name", "settings", "digest"),
    [
        ("equal_balanced", {"size": 1001}, "c3809fa777de3d28"),
        ("c-light_t-heavy", {"size": 2000, "seed": 7}, "4298709e345610b6"),
        ("c-heavy_t-medium", {"size": 1500, "value_tokens": "distinct"}, "6f969322c93dc295"),
    ],
)
def test_released_datasets_never_change(tmp_path, name, settings, digest):
    build(tmp_path, name, AttitudeConfig(**settings))
    assert manifest(tmp_path, name)["content_hash"][:16] == digest


def test_the_hash_is_of_the_rows_as_documented(built, read_rows):
    text = "".join(
        json.dumps([split, *row.values()], separators=(",", ":")) + ","
        for split in ("train", "validation", "test")
        for row in read_rows(built, split=split)
    )
    assert hashlib.sha256(text.encode()).hexdigest() == manifest(built)["content_hash"]


def test_at_full_size_no_input_repeats_and_no_split_lacks_a_condition():
    """The distribution that uses the most of one condition's beliefs: 83,700 of 90,000."""
    draws = draw(Language(AttitudeConfig()), split_counts(allocate("c-light_t-heavy")))
    assert len({(id(row[0]), row[1]) for rows in draws.values() for row in rows}) == 160_000
    for rows in draws.values():
        assert len({id(row[0]) for row in rows}) == 21
        assert all((believed == stated) == condition.matching for condition, believed, stated, _ in rows)


def test_sampling_is_uniform():
    pairs = Counter(tuple(sample(str(key), 4, 2)) for key in range(6000))
    assert len(pairs) == 12
    assert chisquare(list(pairs.values())).pvalue > 0.001


def test_where_two_verbs_are_allowed_the_target_favours_neither(rows):
    picks = [row["target"].startswith("factive") for row in rows if len(row["allowed_verbs"]) == 2]
    assert binomtest(sum(picks), len(picks)).pvalue > 0.001


def test_a_non_matching_target_says_nothing_about_the_belief(rows):
    pairs = [(row["source"].split()[4], row["target"].split()[1]) for row in rows if not row["matching"]]
    assert len(Counter(pairs)) == 36
    assert chisquare(list(Counter(pairs).values())).pvalue > 0.001


def test_rows_are_shuffled(built, read_rows):
    for split in ("train", "validation", "test"):
        assert len({row["condition"] for row in read_rows(built, split=split)[:40]}) > 8


def test_neighbouring_seeds_are_independent(built, tmp_path, read_rows):
    build(tmp_path, "equal_balanced", AttitudeConfig(size=1001, seed=1))
    first, second = ({row["source"] for row in read_rows(root)} for root in (built, tmp_path))
    assert len(first & second) < 8  # 0.7 expected


def test_distinct_value_tokens_change_only_the_spelling(built, tmp_path, read_rows):
    build(tmp_path, "equal_balanced", AttitudeConfig(size=1001, value_tokens="distinct"))
    assert verify(tmp_path).ok
    for shared, distinct in zip(read_rows(built), read_rows(tmp_path), strict=True):
        relation, main, sub, *belief = shared["source"].split()
        assert distinct == shared | {"source": " ".join([relation, f"main-{main}", f"sub-{sub}", *belief])}
    for root, size in ((built, 43), (tmp_path, 45)):
        vocabulary = manifest(root)["vocabulary"]
        assert len(vocabulary) == size
        assert set(vocabulary) == {token for row in read_rows(root) for token in row["source"].split()}


def test_a_users_proportions_and_the_settings_that_rebuild_them(tmp_path):
    mine = {"verbs": {"factive": 2, "contrafactive": 1, "non-factive": 1}, "main_values": "6:3:1"}
    config = AttitudeConfig(size=1000, seed=3, proportions={"mine": mine, "other": mine})
    assert list(build(tmp_path / "a", config=config)) == ["mine", "other"]
    found = stats(tmp_path / "a")["mine"]
    assert list(found["verbs"].values()) == pytest.approx([500, 250, 250], abs=1)
    assert found["main_values"] == {"true": 600, "false": 300, "failure": 100}
    assert verify(tmp_path / "a").ok

    build(tmp_path / "b", config=AttitudeConfig(**manifest(tmp_path / "a", "mine")["settings"]))
    assert manifest(tmp_path / "b", "mine") == manifest(tmp_path / "a", "mine")
