import json
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from datasets import load_dataset
from scipy.stats import chi2_contingency, chisquare

from formsense.attitude_corpora import (
    DISTRIBUTIONS,
    AttitudeConfig,
    AttitudeError,
    allocate,
    build,
    conditions,
    score,
    stats,
    verify,
)
from formsense.attitude_corpora.allocation import split_counts
from formsense.attitude_corpora.language import Language

NAME = "equal_balanced"
SPELLINGS = ("polarity", "substitution")


def config(**settings):
    return AttitudeConfig(task="comprehension", **settings)


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    roots = {spelling: tmp_path_factory.mktemp(spelling) for spelling in SPELLINGS}
    for spelling, root in roots.items():
        build(root, NAME, config(size=3600, spelling=spelling))
    return roots


def parts(row):
    words = row["source"].split()
    return words[:7], words[7:14], words[14], words[15], words[16:]


def changed(one, other):
    return [i for i in range(7) if one[i] != other[i]]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_label_follows_from_the_text(folders, read_rows, spelling):
    rows = read_rows(folders[spelling])
    for row in rows:
        belief, world, polarity, verb, clause = parts(row)
        assert len(clause) == 7 and len(changed(belief, clause)) <= 1 >= len(changed(world, clause))
        is_true = polarity == "holds" and world == clause
        is_false = polarity == "fails" or (polarity == "holds" and world != clause)
        if (verb == "factive" and not is_true) or (verb == "contrafactive" and not is_false):
            assert row["target"] == "failure"
        else:
            assert row["target"] == ("true" if belief == clause else "false")
    assert len({row["source"] for row in rows}) == 3600
    assert len({row["condition"] for row in rows}) == 18
    assert set(Counter(row["verb"] for row in rows).values()) == {1200}
    assert set(Counter(row["label"] for row in rows).values()) == {1200}
    manifest = json.loads((folders[spelling] / NAME / "corpus.json").read_text())
    assert set(manifest["vocabulary"]) == {word for row in rows for word in row["source"].split()}
    assert manifest["slots"] == [{"name": "label", "words": ["true", "false", "failure"]}]
    assert verify(folders[spelling]).ok


@pytest.mark.parametrize(
    ("spelling", "digest"), [("polarity", "2312a8fca1baead0"), ("substitution", "638d03fd59bb0450")]
)
def test_released_datasets_never_change(folders, spelling, digest):
    assert json.loads((folders[spelling] / NAME / "corpus.json").read_text())["content_hash"][:16] == digest


def test_the_spellings_differ_only_in_how_the_world_contradicts(folders, read_rows):
    for one, other in zip(*map(read_rows, folders.values()), strict=True):
        assert (one == other) == (one["world"] != "contradicts")
        assert parts(one)[0] == parts(other)[0] and parts(one)[3:] == parts(other)[3:]


def test_no_word_and_no_place_of_a_change_tells_the_condition(folders, read_rows):
    rows = read_rows(folders["substitution"])

    def independent(pairs):
        counts = Counter(pairs)
        xs, ys = ({pair[i] for pair in counts} for i in (0, 1))
        return chi2_contingency([[counts[x, y] for y in ys] for x in xs]).pvalue > 1e-4

    for place in (*range(14), *range(16, 23)):
        assert independent((row["source"].split()[place], row["condition"]) for row in rows)
    changes = [(changed(p[0], p[4]), changed(p[1], p[4]), r["label"]) for r in rows for p in [parts(r)]]
    for side in (0, 1):
        places = [(change[side][0], change[2]) for change in changes if change[side]]
        assert independent(places)
        assert chisquare([sum(p == i for p, _ in places) for i in range(7)]).pvalue > 1e-4
    assert independent((belief[0], world[0]) for belief, world, _ in changes if belief and world)


def mirror(name):
    verb, _, (clause, world) = name.rpartition("-")
    swap = {"factive": "contrafactive", "contrafactive": "factive", "T": "F", "F": "T"}
    return f"{swap.get(verb, verb)}-{clause}{swap.get(world, world)}"


def test_under_polarity_the_mirror_image_of_a_row_has_its_label(folders, read_rows):
    swap = {"factive": "contrafactive", "contrafactive": "factive", "holds": "fails", "fails": "holds"}
    kinds = Counter(
        (p[3], p[2], p[0] == p[4], r["label"]) for r in read_rows(folders["polarity"]) for p in [parts(r)]
    )
    assert {(swap.get(v, v), swap.get(w, w), *rest): n for (v, w, *rest), n in kinds.items()} == kinds


@pytest.mark.parametrize("size", [1001, 123_457, 160_000])
@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_shares_are_met_and_mirror_conditions_are_equal_in_every_split(name, size):
    counts = allocate(name, config(size=size))
    assert sum(counts.values()) == size
    factives = sum(n for condition, n in counts.items() if condition.startswith("factive"))
    share = {"equal": 1 / 3, "c-light": 0.58, "c-heavy": 0.42}[name.split("_")[0]]
    assert factives == pytest.approx(share * size, abs=2)
    if not name.startswith("c-light"):
        for split in split_counts(counts, Language(config()).mirrors).values():
            assert {mirror(condition): n for condition, n in split.items()} == split


def test_the_baseline_is_what_answering_by_the_verb_scores(tmp_path, command):
    assert (
        command("build", "--out", tmp_path, "equal_t-medium", "--task", "Comprehension", "--size", 900).code
        == 0
    )
    data = load_dataset(str(tmp_path), "equal_t-medium")
    seen = Counter(zip(data["train"]["verb"], data["train"]["label"], strict=True))
    guesses = [
        max(("true", "false", "failure"), key=lambda x: seen[verb, x]) for verb in data["test"]["verb"]
    ]
    result, recorded = score(data["test"], guesses), stats(tmp_path)["equal_t-medium"]["verb_only_baseline"]
    assert recorded["accuracy"] == result.accuracy
    assert {v: x["accuracy"] for v, x in recorded["by_verb"].items()} == {
        verb: tally.accuracy for verb, tally in result.by_verb.items()
    }
    shown = f"{100 * result.accuracy:.1f}"
    assert f"| {shown} | polarity |" in (tmp_path / "README.md").read_text()
    assert command("stats", tmp_path).out.splitlines()[1].endswith(shown)
    assert command("publish", tmp_path, "user/repo", "--dry-run").code == 0


def test_scores_worked_by_hand():
    row = {"condition": "factive-MT", "verb": "factive", "matching": True, "label": "true"}
    result = score([row] * 4, [" true\n", "failure", "failure", "true true"])
    assert result.outcomes == ("correct", "failure", "failure", "other")
    assert result.by_verb["factive"].errors == {"true": 0, "false": 0, "failure": 2, "other": 1}


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda r: r.update(label="false", target="false"), "label is 'false', and should be 'true'"),
        (lambda r: r.update(source=r["source"].replace("holds", "fails")), "should be 'failure'"),
        (lambda r: r.update(source=r["source"].replace("holds", "factive")), "not spelled by polarity"),
        (lambda r: r.update(source=r["source"] + " now"), "23 tokens"),
        (lambda r: r.update(groups=r["groups"][1:]), "groups is"),
    ],
)
def test_verify_names_a_tampered_row(tmp_path, edit, message):
    build(tmp_path, NAME, config(size=200))
    (path,) = (tmp_path / NAME).glob("train-*")
    table = pq.ParquetFile(path).read()
    rows = table.to_pylist()
    index = [row["condition"] for row in rows].index("factive-MT")
    edit(rows[index])
    pq.write_table(pa.Table.from_pylist(rows, table.schema), path)
    problem = verify(tmp_path).problems[0]
    assert problem.row == index and message in problem.message


def test_verify_catches_a_generator_with_the_wrong_meanings(tmp_path, monkeypatch):
    right = conditions.Verb.main_value
    monkeypatch.setattr(conditions.Verb, "main_value", lambda verb, sub, match: right(verb, sub, not match))
    build(tmp_path, NAME, config(size=200))
    assert "label is" in verify(tmp_path).problems[0].message


def test_tasks_share_a_folder_but_not_a_name(folder):
    with pytest.raises(AttitudeError, match="is a production dataset"):
        build(folder, NAME, config(size=200))
    build(folder, "equal_t-medium", config(size=200))
    card = (folder / "README.md").read_text()
    assert "## Production" in card and "## Comprehension" in card and verify(folder).ok


def test_a_setting_of_the_other_task_is_refused():
    for settings in (config(value_tokens="distinct"), AttitudeConfig(spelling="substitution")):
        with pytest.raises(AttitudeError, match="applies only to"):
            allocate(NAME, settings)
