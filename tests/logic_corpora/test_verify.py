import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from formsense.logic_corpora import verify


def tamper(root, name, split, edit):
    (path,) = (root / name).glob(f"{split}-*.parquet")
    table = pq.ParquetFile(path).read()
    rows = table.to_pylist()
    edit(rows)
    pq.write_table(pa.Table.from_pylist(rows, table.schema), path)


def saying(formula, size, depth, tail="", **columns):
    text = formula.replace("&", "&1").replace("|", "|1").replace("~", "~1") + tail
    return {"text": text, "formula": formula, "size": size, "depth": depth, "satisfiable": True, **columns}


CONTRADICTION = "( sym1 & ~ ( sym1 ) )", 4, 3
NEEDLESS = "( sym1 & ( sym1 & sym1 ) )", 5, 3
WORLDS = {
    "variables": ["sym1", "sym2"],
    "targets": [[True, True], [True, False]],
    "alternatives": [[False, True], [False, False]],
}


def test_built_corpora_pass(built, run):
    code, out, _ = run("verify", built, "--json")
    assert code == 0 and json.loads(out)["ok"] and list(json.loads(out)["rows"].values()) == [380] * 4


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("syntactic", {"text": "( sym1 &1 )"}, "grammar"),
        ("syntactic", {"text": "sym31"}, "vocabulary"),
        ("syntactic", {"text": None}, "empty cell"),
        ("syntactic", {"size": 999}, "size column"),
        ("syntactic", {"depth": 99}, "depth column"),
        ("syntactic", {"formula": "x"}, "formula column"),
        ("syntactic", saying(*CONTRADICTION), "should be False"),
        ("syntactic", saying("~ ( " * 10 + "sym1" + " )" * 10, 11, 11), "max_depth"),
        ("syntactic", saying(*NEEDLESS), "not the row that was built"),
        ("truthfulness", saying(*CONTRADICTION), "not satisfiable"),
        ("grounding", saying(*NEEDLESS, " <sep> sym1 F"), "false under its assignment"),
        ("grounding", saying(*NEEDLESS, " <sep> sym1 T", assignment=[]), "assignment column"),
        ("grounding", saying(*NEEDLESS, " <sep> sym2 T"), "incomplete assignment"),
        ("informativity", saying(*NEEDLESS, **WORLDS), "not smallest"),
        ("informativity", saying("~ ( ~ ( sym2 ) )", 3, 3, **WORLDS), "false in a target"),
        ("informativity", saying("( sym1 | ~ ( sym1 ) )", 4, 3, **WORLDS), "true in an alternative"),
        ("informativity", {"targets": []}, "wrong number"),
        ("informativity", {"targets": [[True], None]}, "each variable"),
        ("informativity", {"variables": []}, "variables column"),
    ],
)
def test_a_tampered_row_is_named(name, cells, reason, copy, run):
    tamper(copy, name, "test", lambda rows: rows[17].update(cells))
    code, out, _ = run("verify", copy / name)
    assert code == 1
    problem, summary = out.splitlines()
    assert problem.startswith(f"{name}, test, row 17: ") and reason in problem and "FAILED" in summary


def test_rules_between_rows(copy, rows):
    trained = rows(copy, "informativity")[0]
    tamper(copy, "informativity", "validation", lambda rows: rows[2].update(trained))
    tamper(copy, "informativity", "test", lambda rows: rows[5].update(rows[4]))
    assert list(map(str, verify(copy / "informativity").problems)) == [
        "informativity, validation, row 2: also occurs in train",
        "informativity, test, row 5: repeats an earlier row",
    ]


def test_lost_rows_and_files(copy):
    tamper(copy, "syntactic", "train", lambda rows: rows.pop(123))
    count, first = verify(copy / "syntactic").problems
    assert "299 rows" in count.reason and (first.split, first.row) == ("train", 123)
    next((copy / "grounding").glob("test-*")).write_text("not parquet")
    result = verify(copy / "grounding")
    assert not result and "damaged" in result.problems[0].reason
