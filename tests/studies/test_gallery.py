"""The gallery's experiments: copied from the package, run for a few steps, and checked by other means."""

import re
import runpy
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from formsense.studies import run_study
from formsense.studies.commands.cli import app
from formsense.studies.commands.new import GALLERY
from formsense.trainers import TrainerError

EXAMPLES = Path(__file__).parents[2] / "docs/examples"
SMALLER = {
    "question-formation": {"tests.generalisation.size": 20, "training.model": "medium-lstm"},
    "word-order": {"corpus.switches.1": False},
    "length-generalisation": {"tests.double.size": 20, "tests.triple.size": 20},
    "bounded-dyck": {"tests.long.size": 5},
    "transfer": {"pretraining.max_steps": 2, "pretraining.train_size": 200, "pretraining.test_size": 20},
    "quantifiers": {},
}


def new(*arguments):
    return CliRunner().invoke(app, ["new", *map(str, arguments)], catch_exceptions=False).output


def rows(file, function="rows", count=300, **arguments):
    return list(
        islice(runpy.run_path(str(EXAMPLES / file))[function](np.random.default_rng(0), **arguments), count)
    )


def test_new_lists_every_example_and_overwrites_nothing(tmp_path):
    names = {path.parent.name for path in EXAMPLES.glob("*/study.toml")}
    assert set(re.findall(r"^  (\S+) .*\?$", new(), re.MULTILINE)) == names == set(SMALLER)
    assert all((EXAMPLES / path.relative_to(GALLERY)).exists() for path in GALLERY.glob("*/*.*"))
    with pytest.raises(TrainerError, match="the examples are bounded-dyck, "):
        new(tmp_path, "--from", "../builtin")
    (tmp_path / "words.cfg").write_text("mine")
    with pytest.raises(TrainerError, match=r"already has a words\.cfg"):
        new(tmp_path, "--from", "Word-Order")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("name", SMALLER)
def test_a_copy_runs_and_answers_each_of_its_contrasts(name, tmp_path):
    new(tmp_path, "--from", name)
    small = {"corpus.train_size": 200, "corpus.validation_size": 20, "corpus.test_size": 20}
    overrides = small | {"seeds": 1, "training.max_steps": 2} | SMALLER[name]
    result = run_study(tmp_path / "study.toml", tmp_path / "out", overrides=overrides, workers=1)
    declared = re.findall(r'\[\[contrast]]\nname = "(.*)"', (tmp_path / "study.toml").read_text("utf-8"))
    assert result.failed == {} and set(declared) <= set(result.comparisons["key"])


def test_only_the_telling_questions_part_the_two_rules(monkeypatch):
    monkeypatch.chdir(EXAMPLES / "question-formation")
    file = "question-formation/questions.py"
    ambiguous = [row for row in rows(file, questions="ambiguous") if "rivals" in row]
    assert ambiguous and all(row["rivals"]["move-first"] == row["target"] for row in ambiguous)
    for row in rows(file, questions="telling"):
        clause = r"(\w+ \w+ that (?:AUX \w+ DET \w+|AUX \w+|DET \w+ AUX \w+)) (AUX) (.*) quest"
        clause = clause.replace("AUX", "(?:can|will|may|must)").replace("DET", "(?:the|my|some)")
        assert row["target"] == re.fullmatch(clause, row["source"]).expand(r"\2 \1 \3")
        assert row["rivals"]["move-first"].split()[0] != row["target"].split()[0]


def depth(text):
    """By taking out neighbouring pairs, and None if some bracket is left."""
    deepest = max(np.cumsum([1 if word[0] == "(" else -1 for word in text.split()]))
    while (shorter := re.sub(r"\((\d+) +\1\)", "", text)) != text:
        text = shorter
    return None if text.strip() else deepest


def test_the_brackets_nest_or_cross_as_they_are_said_to():
    dyck = rows("bounded-dyck/brackets.py", kinds=8, shortest=2, longest=84)
    assert {depth(row["text"]) for row in dyck} == {1, 2, 3}
    assert all(depth(row["text"]) for row in rows("transfer/first.py", "nested"))
    assert np.mean([depth(row["text"]) is None for row in rows("transfer/first.py", "crossing")]) > 0.5


@pytest.mark.parametrize("name", sorted(set(SMALLER) - {"quantifiers"}))
def test_a_page_is_short_and_has_one_figure(name):
    page = (EXAMPLES / name / "README.md").read_text("utf-8")
    assert len(re.findall(r"\S*\w\S*", page)) <= 300 and page.count("![") == 1
