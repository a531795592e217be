"""Well-formed custom studies that it is easy to answer wrongly: their test sets, baselines and contrasts."""

import json
import math
import re
import runpy

import numpy as np
import pandas as pd
import pytest
from tests.made_up_results import made_up

from formsense.studies import load_study, run_study, write_report
from formsense.studies.contrasts.selection import matches
from formsense.studies.folder.outcomes import result_path
from formsense.studies.folder.study_json import add_plans, read_plans
from formsense.studies.planning.plans import make_plans
from formsense.studies.records.installed import find_study, preset_path
from formsense.studies.sources.store import read_split
from formsense.trainers import TrainerError
from formsense.trainers.files import write_json

pytestmark = pytest.mark.usefixtures("undrawn")

TINY = 'training = { model = "small-lstm", max_steps = 2 }\n'
SIZES = "train_size = 60, validation_size = 20, test_size = 30"
ECHO = """
def rows(rng):
    while True:
        end, words = rng.choice(["first", "last"]), rng.choice(list("ab"), rng.integers(2, 7))
        groups = [f"end={end}", *["case=new"] * (end == "last" and len(words) == 6)]
        target = "z" if "case=new" in groups else words[0 if end == "first" else -1]
        yield {"source": " ".join([*words, end]), "target": target, "groups": groups}
"""


def study(folder, text, seeds=1, name="study.toml", **files):
    for file, content in {name: f'study = "custom"\nseeds = {seeds}\n{text}', **files}.items():
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).write_text(content)
    return folder / name


def echo(folder, more="", corpus="", **options):
    text = f'corpus = {{ generator = "echo.py", {SIZES}{corpus} }}\n{TINY}{more}'
    return study(folder, text, **options, **{"echo.py": ECHO})


def contrast(a, b, metric="correct", more=""):
    return f'[[contrast]]\nname = "gap"\nmetric = "{metric}"\na = {{ {a} }}\nb = {{ {b} }}\n{more}\n'


def final(out):
    rows = load_study(out).measurements.query("step.isna()")
    return rows.set_index(["group", "metric"])["value"].sort_index()


TRAIN = [
    ("a x", "P", "one"),
    ("a x", "P", "one"),
    ("a y", "Q", "one"),
    ("b x", "Q", "two"),
    ("b y", "Q", "two"),
]
TEST = [("a y", "Q", "one"), ("a z", "P", "one"), ("b z", "P", "two"), ("b x", "Q", "two")]


def written(rows, form):
    return "".join(form.format(*row) + "\n" for row in rows)


PUBLISHED = {
    "SCAN": ("", {"tasks_{}_simple.txt": "IN: {} OUT: {}"}),
    "COGS": ('columns = ["source", "target", "category"]', {"{}.tsv": "{}\t{}\t{}"}),
    "parallel": ("", {"{}.src": "{0}", "{}.tgt": "{1}"}),
}


@pytest.mark.parametrize("layout", PUBLISHED)
def test_a_published_folder_gives_a_report_and_no_test_row_is_trained_on(layout, tmp_path, caplog):
    setting, forms = PUBLISHED[layout]
    splits = {"train": TRAIN, "dev": TRAIN[:2], "test": TEST}
    files = {
        f"data/{name.format(split)}": written(rows, form)
        for name, form in forms.items()
        for split, rows in splits.items()
    }
    file = study(tmp_path, f'{TINY}[corpus]\npath = "data"\n{setting}', **files)
    assert len(file.read_text().splitlines()) <= 10
    answer = run_study(file, out := tmp_path / "out", workers=1).answers["custom"]
    assert "share of test rows correct" in answer and "50% of the test rows were trained on" in answer
    (corpus,) = out.glob("corpora/data-*/data")
    for split, rows in (("train", TRAIN), ("test", TEST)):
        stored = read_split(corpus, split, ["source", "target"])
        assert [(row["source"], row["target"]) for row in stored] == [row[:2] for row in rows]
    page = re.sub("<[^>]*>", "", (out / "report.html").read_text("utf-8"))
    for text in (caplog.text, page):
        assert "5 train rows from" in text and "50% of the test rows have a token that train lacks" in text
    assert not [name for name in ("study.json", "report.html") if str(tmp_path) in (out / name).read_text()]

    scores = final(out)
    assert scores["corpus", "test_unknown"] == 2 / 12 and {"seen", "unseen"} < {*scores.index.levels[0]}
    assert scores["seen", "lookup"] == 1
    if layout == "COGS":  # the commonest targets are P for one, and Q for two and for all
        assert scores["all", "commonest_target"] == 0.5 and scores["all", "lookup"] == 0.75
        assert scores["unseen & category=one", "commonest_target"] == 1
    else:
        assert scores["all", "commonest_target"] == scores["all", "lookup"] == 0.5


def test_a_zipfian_language_is_easier_than_a_uniform_one(tmp_path):
    code = """
def rows(rng, power):
    weights = [rank**-power for rank in range(1, 9)]
    while True:
        words = rng.choice(list("abcdefgh"), 2, p=[weight / sum(weights) for weight in weights])
        yield {"text": " ".join(words)}
"""
    text = 'corpus = { generator = "z.py", train_size = 2000, test_size = 2000, arguments.power = [2, 0] }\n'
    text += 'training = { model = "small-lstm", learning_rate = 0.05, max_steps = 60 }'
    run_study(study(tmp_path, text, **{"z.py": code}), tmp_path / "out", workers=1)
    rows = load_study(tmp_path / "out").measurements.query("step.isna() and group == 'all'")
    scores = rows.set_index(["corpus.arguments.power", "metric"])["value"]
    for power in (2, 0):
        weights = pd.Series(range(1, 9)) ** -float(power)
        shares = weights / weights.sum()
        entropy = 2 * -(shares * shares.map(math.log)).sum() / 3  # two words, and an end that is certain
        for metric in ("loss", "loss_ngram", "loss_lookup"):
            assert scores[power, metric] == pytest.approx(entropy, abs=0.05), metric


def test_held_out_rows_are_a_second_set_and_a_contrast_keeps_to_one(tmp_path):
    ends = contrast('group = "end=first"', 'group = "end=last"')
    file = echo(tmp_path, ends, ', hold_out = "case=new"')
    answer = run_study(file, tmp_path / "out", workers=1).answers["custom"]
    rows = load_study(tmp_path / "out").measurements.query("step.isna() and metric == 'correct'")
    over = rows.set_index("group")["averaged_over"]
    assert (
        over["all"] == "30 test rows"
        and over["case=new"] == over["case=new & end=last"] == "30 held-out rows"
    )
    assert sum(int(over[f"end={end}"].removesuffix(" test rows")) for end in ("first", "last")) == 30
    assert "Both sides are scored on the test rows" in answer
    assert "100% of the held-out test rows have a token that train lacks: 'z'" in answer
    assert "a low score there is no failure to generalise" in answer

    def plan(**change):
        models = {"name": "m", "metric": "correct", "a": {"model": "small-lstm"}, "b": {"model": "small-gru"}}
        overrides = {"contrast": [models | change], "training.model": ["small-lstm", "small-gru"]}
        return make_plans([file], None, overrides)[0]

    assert matches(plan(), find_study("custom"))[0].b.group == "case=new"
    with pytest.raises(TrainerError, match="Both sides must come from one set"):
        plan(a={"group": "end=first"}, b={"group": "case=new"})


def test_a_masked_models_loss_is_not_compared_with_a_causal_ones(tmp_path):
    text = 'corpus.path = "a.txt"\ntraining = { model = ["gpt2", "bert"], layers = 1, max_steps = 1 }\n'
    file = study(
        tmp_path, text + contrast('model = "bert"', 'model = "gpt2"', "loss"), **{"a.txt": "a b\n" * 20}
    )
    with pytest.raises(TrainerError, match=r'hidden tokens.*metric = "pairs"'):
        make_plans([file], None, {})

    def rows_of(job):
        return [(None, "all", "loss", 0.25 if job.model == "bert" else 0.75)]

    made_up(tmp_path / "out", file, rows_of, "2 test rows", contrast=[])
    answer = write_report(tmp_path / "out")["custom"]
    assert "test rows is 0.750" in answer and "hidden tokens is 0.250" in answer


def scores(correct, unseen, **baselines):
    rows = [(None, "all", "correct", correct), (None, "all", "loss", 1), (None, "unseen", "correct", unseen)]
    rows += [(None, group, name, value) for name, value in baselines.items() for group in ("all", "unseen")]
    return [*rows, (None, "corpus", "test_overlap", 0.5)]


def test_unseen_rows_that_tell_another_story_come_first(tmp_path):
    file = echo(tmp_path, contrast('model = "small-lstm"', 'model = "small-gru"'), seeds=6)

    def rows_of(job):
        ahead = 0.01 * (1 + job.seed) * (job.model == "small-lstm")
        return scores(0.75 + ahead, 0.5 - ahead, commonest_target=0.5, lookup=0.5)

    made_up(
        tmp_path / "out", file, rows_of, "30 test rows", **{"training.model": ["small-lstm", "small-gru"]}
    )
    answer = write_report(tmp_path / "out")["custom"]
    assert "Contrast “gap”. The rows that training never saw tell another story" in answer
    assert "0.465 for small-lstm and 0.500 for small-gru" in answer
    assert "finish? On the test rows that training never saw, a baseline does as well as the model." in answer


def test_an_area_covers_all_of_training_and_a_run_that_was_cut_short_is_said_first(tmp_path):
    more = contrast("batch_size = 4", "batch_size = 60", more='summary = "area"\nmargin = 0.9')
    overrides = {"training.batch_size": [4, 60]}

    def rows_of(job):
        curve = {0: 0, 2: 0, 10: 0.8} if job.training["batch_size"] == 4 else {0: 0, 2: 0}
        return [*((step, "all", "correct", value) for step, value in curve.items()), *scores(0.5, 0.5)]

    made_up(out := tmp_path / "out", echo(tmp_path, more, seeds=7), rows_of, "30 test rows", **overrides)
    for job in read_plans(out)[0].jobs:
        result = json.loads(result_path(out, job).read_text())
        write_json(result_path(out, job), result | {"run": {"ending": "cut-short"}})
    answer = write_report(out)["custom"]
    assert re.search(r"Contrast “gap”. The steps are not comparable.*cut short in 7 runs", answer)
    assert "from step 0 to 10" in answer and "counts" not in re.search("Contrast.*", answer)[0]
    (test,) = load_study(out).comparisons.itertuples()  # and none of equivalence
    assert test.effect == pytest.approx(0.8 * 8 / 2 / 10)


def test_a_second_file_keeps_the_first_and_a_users_notes_are_kept(tmp_path, caplog):
    first = echo(tmp_path, name="a.toml")
    second = echo(tmp_path, name="b.toml", corpus=', control = "shuffled"')
    run_study(first, out := tmp_path / "out", workers=1)
    noted = pd.read_csv(out / "runs.csv").assign(remark="mine").to_csv(index=False)
    (out / "runs.csv").write_text(noted)
    assert list(run_study(second, out, workers=1).answers) == ["custom", "b"]
    assert [path.read_text() for path in out.glob("*.kept-*")] == [noted] and "runs.kept-1.csv" in caplog.text

    weights = {path: path.stat().st_mtime_ns for path in out.glob("runs/*/model.safetensors")}
    assert list(run_study(second.rename(tmp_path / "c.toml"), out, workers=1).answers) == ["custom", "b"]
    assert weights == {path: path.stat().st_mtime_ns for path in out.glob("runs/*/model.safetensors")}
    assert list(load_study(out).runs["study"]) == ["custom", "b"]


def test_a_copied_file_is_a_second_study_and_each_file_keeps_its_own(tmp_path):
    first, second = echo(tmp_path, name="a.toml"), echo(tmp_path, name="b.toml")
    for file, seeds in ((first, 1), (second, 1), (second, 2), (first, 3)):
        add_plans(tmp_path / "out", make_plans([file], None, {"seeds": seeds}))
    plans = read_plans(tmp_path / "out")
    assert [(plan.settings.name, len(plan.jobs)) for plan in plans] == [("custom", 3), ("b", 2)]


def test_no_cheap_rule_passes_the_example_that_new_writes():
    language = runpy.run_path(str(preset_path("custom", "quick").with_name("language.py")))
    right = {}
    for pair, _ in zip(language["pairs"](np.random.default_rng(0), 1), range(2000), strict=False):
        *words, verb = pair["sentence_good"].split()
        plural = [word.endswith("s") for word in words if word.removesuffix("s") in language["NOUNS"]]
        guesses = {"first": plural[0], "last": plural[-1], "most": np.mean(plural) > 0.5, "singular": False}
        for rule, guess in guesses.items():
            right.setdefault((pair["groups"][0], rule), []).append(guess != verb.endswith("s"))
    assert max(np.mean(hits) for (group, _), hits in right.items() if group in ("nouns=1", "nouns=4")) < 0.8
