"""Study folders that were copied in part, saved by a spreadsheet, or damaged."""

import csv
import shutil

import pytest

from formsense.studies import run_study, write_report
from formsense.studies.folder.study_json import read_plans, status_of
from formsense.studies.report.tables import write_tables
from formsense.trainers import TrainerError

TABLES = ("study.json", "runs.csv", "measurements.csv", "comparisons.csv")


@pytest.fixture
def copied(unbroken, tmp_path):
    for name in TABLES:
        shutil.copy(unbroken / name, tmp_path)
    return tmp_path


def lines(folder):
    return set((folder / "measurements.csv").read_text("utf-8").splitlines())


def rewrite(path, change, **dialect):
    rows = list(csv.reader(path.read_text("utf-8").splitlines()))
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, **dialect).writerows(change(rows))


def test_rows_that_only_the_tables_have_outlast_whatever_is_run_there(copied, unbroken, study_file):
    (copied / "results").mkdir()
    write_report(copied)
    assert {run["status"] for run in status_of(copied)} == {"done"}
    run_study(study_file, copied, overrides={"seeds": 1}, workers=1)
    assert lines(copied) == lines(unbroken) and not (copied / "runs").exists()
    with pytest.raises(TrainerError, match="all that is left of its runs"):
        run_study(study_file, copied, overrides={"training.max_steps": 2}, workers=1)
    other = {"name": "other", "seeds": 1, "corpus.names": "syntactic", "training.max_steps": 2}
    assert run_study(study_file, copied, overrides=other, workers=1).failed == {}
    assert lines(copied) > lines(unbroken)


def test_tables_as_a_german_spreadsheet_saves_them(copied, unbroken):
    def german(rows):
        return [
            [],
            *([c.replace(".", ",") if c.lstrip("-")[:1].isdigit() else c for c in row] for row in rows),
        ]

    for name in TABLES[1:]:
        rewrite(copied / name, german, delimiter=";")
    saved = (copied / "measurements.csv").read_bytes()
    write_report(copied)
    assert (copied / "report.html").read_bytes() == (unbroken / "report.html").read_bytes()
    assert (copied / "measurements.csv").read_bytes() == saved


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("measurements.csv", lambda rows: rows[:-3], "runs.csv says that it has"),
        ("measurements.csv", lambda rows: rows[:50], "has 49 rows of the run"),
        (
            "measurements.csv",
            lambda rows: [*rows[:50], rows[50][:7]],
            "line 51, column value: the row is cut",
        ),
        ("measurements.csv", lambda rows: [row[:8] for row in rows], "no columns are named 'value'"),
        ("measurements.csv", lambda rows: [*rows[:9], [*rows[9][:8], "1.234.5", ""]], "is not a number"),
        ("measurements.csv", lambda rows: [], "is empty"),
        ("runs.csv", lambda rows: rows[:-1], "runs.csv is cut short"),
        ("runs.csv", lambda rows: [], "is empty"),
    ],
    ids=range(8),
)
def test_damaged_tables_are_named_and_left_alone(copied, study_file, name, change, message):
    rewrite(copied / name, change)
    before = [(copied / name).read_bytes() for name in TABLES]
    for command in (lambda: write_report(copied), lambda: run_study(study_file, copied, workers=1)):
        with pytest.raises(TrainerError, match=message):
            command()
    assert [(copied / name).read_bytes() for name in TABLES] == before


def test_older_tables_without_counts_still_show_a_missing_run(copied):
    rewrite(copied / "runs.csv", lambda rows: [row[:-3] for row in rows])
    rewrite(copied / "measurements.csv", lambda rows: [row for row in rows if row[4] != "1"])
    with pytest.raises(TrainerError, match=r"has 0 rows of the run syntactic-.*-seed1"):
        write_report(copied)


def cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


@pytest.mark.parametrize("harm", [cut, lambda path: path.unlink()], ids=["cut", "deleted"])
def test_a_damaged_folder_heals(harm, unbroken, study_file, tmp_path):
    out = shutil.copytree(unbroken, tmp_path / "study")
    runs, corpora = sorted(out.glob("runs/*")), sorted(out.glob("corpora/[gs]*"))
    for path in (
        *out.glob("results/*"),
        *(out / name for name in ("study.json", "figures/figures.json")),
        *(runs[0] / "model.safetensors", runs[1] / "embeddings.npz", runs[1] / "run.json"),
        *(runs[2] / "metrics.csv", runs[3] / "done.json"),
        *(next(corpora[0].glob("*/train-*")), next(corpora[1].glob("*/corpus.json"))),
        *out.glob("corpora/.*.audit.json"),
    ):
        harm(path)
    for name in TABLES[1:]:  # or the results would be taken from them
        (out / name).unlink()
    assert run_study(study_file, out, workers=1).failed == {}
    assert (out / "measurements.csv").read_bytes() == (unbroken / "measurements.csv").read_bytes()


@pytest.mark.parametrize("name", TABLES[1:])
def test_tables_are_written_again_from_whole_results(name, unbroken, tmp_path):
    out = shutil.copytree(unbroken, tmp_path / "study")
    (out / name).write_bytes((out / name).read_bytes()[:-9])
    write_tables(out, read_plans(out))
    assert (out / name).read_bytes() == (unbroken / name).read_bytes()


def test_what_cannot_be_mended_says_what_to_delete(unbroken, study_file, tmp_path):
    out = shutil.copytree(unbroken, tmp_path / "study")
    run = min(out.glob("runs/*"))
    for path in (run / "run.json", run / "done.json", *out.glob(f"results/{run.name}-*")):
        cut(path)
    for name in TABLES[1:]:
        (out / name).unlink()
    assert f"delete {run}" in run_study(study_file, out, workers=1).failed[run.name]
    cut(out / "study.json")
    with pytest.raises(TrainerError, match=r"study\.json is missing or damaged, and the tables also hold"):
        run_study(study_file, out, overrides={"name": "another"}, workers=1)


def test_status_writes_nothing(unbroken, tmp_path):
    out = shutil.copytree(
        unbroken, tmp_path / "study", ignore=shutil.ignore_patterns("results", "*.csv", "*.lock")
    )
    before = set(out.rglob("*"))
    assert {run["status"] for run in status_of(out)} == {"pending"}
    assert set(out.rglob("*")) == before


def test_older_tables_are_not_taken_for_other_measurements(copied, study_file):
    rewrite(copied / "runs.csv", lambda rows: [row[:-3] for row in rows])
    (copied / "study.json").unlink()
    with pytest.raises(TrainerError, match="would be lost"):
        run_study(study_file, copied, overrides={"measure.pairs": 30}, workers=1)


def test_tests_that_cannot_be_worked_out_again_are_kept(copied):
    for name in ("runs.csv", "measurements.csv"):
        (copied / name).unlink()
    with pytest.raises(TrainerError, match=r"comparisons\.csv"):
        write_report(copied)


def test_a_renamed_metric_gets_a_message(copied):
    path = copied / "measurements.csv"
    path.write_text(path.read_text("utf-8").replace(",accuracy,", ",score,"), "utf-8")
    with pytest.raises(TrainerError, match="lacks something that the report needs"):
        write_report(copied)
