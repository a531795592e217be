import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from formsense.attitude_corpora import CONDITIONS, AttitudeConfig, build, lexicon, production, verify

NAME = "equal_balanced"


def tamper(root, split, change):
    (path,) = (root / NAME).glob(f"{split}-*")
    table = pq.ParquetFile(path).read()
    stored = table.to_pylist()
    place = change(stored)
    pq.write_table(pa.Table.from_pylist(stored, table.schema), path)
    return place


def edit(condition, column, value):
    def change(stored):
        index = [i for i, row in enumerate(stored) if row["condition"] == condition][1]
        stored[index][column] = value(stored[index])
        return index

    return change


def test_a_fresh_build_passes(built, command):
    result = verify(built)
    assert result and result.rows == {NAME: 1001, "c-light_t-heavy": 1001} and result.problems == ()
    assert verify(built / NAME).rows == {NAME: 1001}
    assert command("verify", built).code == 0


@pytest.mark.parametrize(
    ("condition", "column", "value", "message"),
    [
        ("CTT", "target", lambda r: "contra" + r["target"], "allows only factive"),
        ("CFT", "target", lambda r: "factive " + r["matching_clause"], "not a non-matching clause"),
        ("CTT", "target", lambda r: "factive ahab ate potato-chili pie for lunch now", "not a matching"),
        ("CFT", "target", lambda r: r["target"] + " again", "in each place"),
        ("CTT", "source", lambda r: r["source"].replace("true true", "true false"), "CTF, which no"),
        ("CTT", "source", lambda r: None, "source None"),
        ("CPU", "accepted", lambda r: [["factive"], *r["accepted"][1:]], "accepted is"),
        ("CFF", "forbidden", lambda r: None, "forbidden is None"),
        ("ITF", "groups", lambda r: r["groups"][1:], "groups is"),
        ("ITF", "condition", lambda r: "CTT", "should be 'ITF'"),
        ("UPU", "allowed_verbs", lambda r: ["factive"], "allowed_verbs is"),
        ("UTU", "matching", lambda r: False, "matching is False"),
        ("UFU", "matching_clause", lambda r: "", "matching_clause is"),
        # Still a correct row, but not the one that was built.
        ("CPU", "target", lambda r: "factive ahab ate potato-chili pie for lunch yesterday", "differs"),
    ],
)
def test_a_tampered_row_is_named(folder, command, condition, column, value, message):
    index = tamper(folder, "train", edit(condition, column, value))
    done = command("verify", folder / NAME)
    assert done.code == 1
    (line,) = [line for line in done.out.splitlines() if ", row " in line]
    assert line.startswith(f"{NAME}, train, row {index}: ") and message in line


def test_a_training_input_in_the_test_split(folder, read_rows, command):
    leaked = read_rows(folder, split="train")[5]
    tamper(folder, "test", lambda stored: stored.__setitem__(2, leaked))
    report = json.loads(command("verify", folder, "--json").out)
    assert not report["ok"]
    message = "its input is also that of train, row 5"
    assert report["problems"][0] == {"dataset": NAME, "split": "test", "row": 2, "message": message}


def test_a_removed_row(folder):
    tamper(folder, "train", lambda stored: stored.pop(17))
    problems = verify(folder).problems
    assert (problems[0].split, problems[0].row) == ("train", 17)
    assert any("1,000 rows, and its size is 1,001" in problem.message for problem in problems)


def test_many_faults_are_counted_and_few_listed(folder, command):
    tamper(folder, "train", lambda stored: [row.update(groups=[]) for row in stored[:50]])
    assert "and 31 more" in command("verify", folder).out  # 50 rows and the hash


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.unlink(),
        lambda path: path.write_bytes(path.read_bytes()[:500]),
        lambda path: pq.write_table(pa.table({"text": ["x"]}), path),
    ],
)
def test_an_unreadable_split(folder, damage):
    damage(next((folder / NAME).glob("test-*")))
    (problem,) = verify(folder).problems
    assert str(problem).startswith(f"{NAME}, test: cannot be read")


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        (f"{NAME}/corpus.json", '"band": ', '"band": 1', "statistics.band"),
        (
            f"{NAME}/corpus.json",
            '"min_per_condition": 1',
            '"min_per_condition": 50',
            "below the minimum of 50",
        ),
        ("README.md", f"{NAME}/test-", f"{NAME}/old-", "README.md does not list"),
    ],
)
def test_a_false_record(folder, file, old, new, message):
    (folder / file).write_text((folder / file).read_text().replace(old, new))
    assert message in verify(folder).problems[0].message


def test_faults_in_the_generator_are_caught(tmp_path, monkeypatch):
    """The hash and the statistics agree with these rows, so only a judge of its own can object."""
    config = AttitudeConfig(size=1001)
    with monkeypatch.context() as patch:
        patch.setitem(lexicon._TENSES, "present", 0)
        build(tmp_path / "tense", NAME, config)
        assert not verify(tmp_path / "tense").ok
    with monkeypatch.context() as patch:
        patch.setattr(production, "sample", lambda key, population, count: [i // 2 for i in range(count)])
        build(tmp_path / "repeats", NAME, config)
        assert "its input is also" in verify(tmp_path / "repeats").problems[0].message
    with monkeypatch.context() as patch:
        even = dict.fromkeys(CONDITIONS, 50)
        patch.setattr("formsense.attitude_corpora.dataset.allocate", lambda *_: {c.name: 50 for c in even})
        build(tmp_path / "shares", NAME, AttitudeConfig(size=1050))
        assert "its share is 350.0" in verify(tmp_path / "shares").problems[0].message
