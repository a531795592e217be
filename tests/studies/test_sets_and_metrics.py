"""Named test sets, users' metrics, rival rules and items, against values that are worked out apart."""

import json
import math
import re
import shutil
from functools import partial
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, strategies as st
from nbclient import NotebookClient
from transformers import AutoModelForCausalLM, AutoTokenizer

from formsense.studies import load_study, metric, run_study
from formsense.studies.planning.plans import make_plans
from formsense.studies.records.installed import find_study
from formsense.studies.records.row_sets import naturally
from formsense.studies.sources.settings import CorpusSettings
from formsense.studies.sources.tally import Tally
from formsense.trainers import TrainerError, surprisals

ROOT = Path(__file__).parents[2]


def reversal(rng, longest=4):
    while True:
        words = rng.choice(list("abc"), rng.integers(1, longest + 1)).tolist()
        yield {
            "source": " ".join(words),
            "target": " ".join(words[::-1]),
            "groups": [f"length={len(words)}"],
            "rivals": {"copy": " ".join(words)},
            "candidates": [" ".join(words)],
            "region": [0, 1],
            "first": words[0],
        }


@metric(better="higher", chance=1 / 3)
def last_token(item):
    return item.output[-1:] == [item.row["first"]]


def study(**more):
    return {
        "seeds": 1,
        "corpus": {"generator": reversal, "train_size": 400, "validation_size": 40, "test_size": 60},
        "training": {"model": "medium-lstm", "layers": 1, "max_steps": 40},
    } | more


FULL = study(
    tests={
        "long": {"arguments": {"longest": 12}, "size": 80},
        "threes": {"hold_out": "length=3", "size": 30},
    },
    training={"model": ["medium-lstm", "medium-transformer", "gpt2"], "layers": 1, "max_steps": 40},
    measure={"metrics": [last_token, "first_token", "token_accuracy"]},
    contrast={
        "name": "sooner",
        "metric": "last_token",
        "test": "long",
        "summary": "area",
        "a": {"model": "medium-lstm"},
        "b": {"model": "gpt2"},
    },
)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    found = run_study(FULL, tmp_path_factory.mktemp("sets"), workers=1)
    assert found.failed == {}
    return found


def test_items_average_to_the_reported_scores(results):
    final = results.measurements[results.measurements["step"].isna()].set_index(["model", "group", "metric"])
    checked = set()
    for (model, scorer, test), items in results.items.groupby(["model", "scorer", "test"], observed=True):
        whole = "all" if test == "test" else f"test={test}"
        for name in (
            "correct",
            "loss",
            "last_token",
            "token_accuracy",
            "choice",
            "region_surprisal",
            "rival_copy",
        ):
            stored = name if scorer == "model" else f"{name}_{scorer}"
            stored = {"correct_commonest": "commonest_target", "correct_lookup": "lookup"}.get(stored, stored)
            if (model, whole, stored) in final.index:
                own = items[items[name].notna()]
                mean = np.average(own[name].astype(float), weights=own["tokens"] if name == "loss" else None)
                assert mean == pytest.approx(final["value"][model, whole, stored], abs=1e-5)
                checked.add(stored)
    assert {
        "correct",
        "loss",
        "lookup",
        "choice_lookup",
        "rival_copy_ngram",
        "last_token_untrained",
    } <= checked
    assert "region_surprisal_lookup" not in checked
    long = results.items.query("model == 'gpt2' and scorer == 'model' and test == 'long' and length == 9")
    assert long["token_accuracy"].mean() == pytest.approx(
        final["value"]["gpt2", "test=long & length=9", "token_accuracy"]
    )


@pytest.mark.parametrize("name", ["medium-lstm", "medium-transformer", "gpt2"])
def test_outputs_and_scores_are_those_of_the_saved_model(results, name):
    (folder,) = results.runs.query("model == @name")["folder"]
    model = AutoModelForCausalLM.from_pretrained(folder)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    items = results.items.query("model == @name and scorer == 'model'").iloc[::4]
    assert items["correct"].any() and not items["correct"].all()
    for item in items.itertuples():
        ids = torch.tensor([tokenizer(f"{item.source} <sep>").input_ids])
        written = model.generate(ids, do_sample=False, max_new_tokens=len(item.target.split()) + 10)
        tokens = tokenizer.convert_ids_to_tokens(written[0, ids.shape[1] :])
        assert " ".join(tokens).removesuffix("<eos>").strip() == item.output
    item = next(items.query("source != target").itertuples())
    table = surprisals(folder, [f"{item.source} <sep> {each}" for each in (item.target, item.source)])
    right, other = table.groupby("sentence")["surprisal"].sum()
    assert item.region_surprisal == pytest.approx(table["surprisal"][0], rel=1e-4)
    assert (item.choice, item.rival_copy) == (right < other, item.output == item.source)
    assert items.query("source == target")["rival_copy"].isna().all()


def test_the_report_follows_each_set_and_plots_against_length(results):
    curve = results.measurements.query("model == 'gpt2' and group == 'test=long' and metric == 'last_token'")
    assert list(curve["step"].dropna()) == [0, 10, 20, 30, 40]
    answer = results.answers["custom"]
    assert "scored on the “long” rows" in answer and "of the outputs follow “copy”" in answer
    assert "only final values" not in answer and "<img" in results._repr_html_()
    drawn = pd.read_csv(results.report.with_name("figures") / "custom-answer.csv")
    assert set(drawn["length"]) == set(range(1, 13))
    assert "range in" in (results.report.with_name("figures") / "custom-answer.svg").read_text("utf-8")
    assert not set(results.items.query("test == 'test'")["length"]) & {3}


def test_named_sets_change_neither_the_weights_nor_the_other_sets(results, tmp_path):
    alone = run_study(study(tests={"threes": FULL["tests"]["threes"]}), tmp_path, workers=1)
    ours, theirs = (each.runs.query("model == 'medium-lstm'")["folder"].item() for each in (alone, results))
    assert (ours / "model.safetensors").read_bytes() == (theirs / "model.safetensors").read_bytes()
    first, second = (
        each.items.query("model == 'medium-lstm' and scorer == 'model' and test == 'threes'")
        for each in (alone, results)
    )
    assert list(first["source"]) == list(second["source"]) and set(first["length"]) == {3}


def test_a_new_edited_or_failing_metric_trains_nothing(tmp_path, caplog):
    def plain(rng, keys):
        while True:
            row = next(reversal(rng))
            yield {key: row[key] for key in keys}

    def run(body):
        (tmp_path / "mine.py").write_text(f"def size(item):\n    return {body}\n")
        metrics = {"metrics": [f"{tmp_path / 'mine.py'}:size"]} if body else {}
        rows = partial(plain, keys=("source", "target"))
        return run_study(
            study(corpus=FULL["corpus"] | {"generator": rows}, measure=metrics), tmp_path / "out", workers=1
        )

    run("")
    trained = {path: path.stat().st_mtime_ns for path in tmp_path.glob("out/runs/*/model.safetensors")}
    (error,) = run("1 / (item.surprisals[0] == 1)").failed.values()  # as the made-up ones are
    assert re.search(
        r"mine.py, line 2: ZeroDivisionError.*The item was \{'source'.*nothing is trained twice", error
    )
    for factor in (1, 2):
        found = run(f"{factor} * len(item.output)")
        own = found.items.query("scorer == 'model'")
        assert list(own["size"]) == [factor * len(each.split()) for each in own["output"]]
    assert (
        "only final values of size" in found.answers["custom"]
        and "higher is taken" in found.answers["custom"]
    )
    assert trained == {
        path: path.stat().st_mtime_ns for path in tmp_path.glob("out/runs/*/model.safetensors")
    }
    assert "1 of the 1 runs are not trained again" in caplog.text and "1 are measured again" in caplog.text


def test_texts_get_regions_choices_and_a_curve_of_their_pairs(tmp_path):
    def texts(rng):
        while True:
            noun, verb, other = [("dog", "runs", "run"), ("dogs", "run", "runs")][rng.integers(2)]
            yield {"text": f"the {noun} {verb}", "region": verb, "candidates": [f"the {noun} {other}"]}

    def pairs(rng):
        while True:
            row = next(texts(rng))
            yield {"sentence_good": row["text"], "sentence_bad": row["candidates"][0]}

    settings = study(corpus=FULL["corpus"] | {"generator": texts}, measure={"pairs": pairs, "pairs_size": 20})
    found = run_study(settings, tmp_path, workers=1)
    means = found.items.groupby("scorer", observed=True)[["choice", "region_surprisal", "loss"]].mean()
    assert means["choice"]["model"] == means["choice"]["ngram"] == 1
    assert means["region_surprisal"]["ngram"] < 0.1 < 1 < means["region_surprisal"]["untrained"]
    assert means["loss"]["ngram"] == pytest.approx(math.log(2) / 4, abs=0.01)
    assert found.measurements.query("metric == 'pairs' and step == 40")["value"].item() == 1


def test_the_bag_of_ngrams_learns_an_order_and_not_a_parity(tmp_path):
    def rows(rng, task):
        while True:
            text = " ".join(rng.choice(list("abc"), 12))
            yield {"source": text, "target": "a b" in text if task == "order" else text.count("a") % 2}

    corpus = {"generator": rows, "train_size": 2000, "arguments": {"task": ["order", "parity"]}}
    found = run_study(
        study(corpus=corpus, training={"model": "small-lstm", "max_steps": 1}), tmp_path, workers=1
    )
    order, parity = found.measurements.query("metric == 'correct_ngram' and group == 'all'")["value"]
    assert order == 1 and parity < 0.56


def test_a_metric_for_rare_rows_has_its_baselines_and_a_partial_its_direction():
    @metric(better="lower")
    def rare(item, source):
        return len(item.output) if item.row["source"] == source else None

    corpus = FULL["corpus"] | {"test_size": 1000}
    (plan,) = make_plans(
        [study(corpus=corpus, measure={"metrics": [partial(rare, source="c b a b")]})], None, {}
    )
    own = next(each for each in find_study("custom").metrics(plan.jobs[0])[0] if each.name == "rare")
    assert own.better == "lower" and {"lookup", "untrained"} <= own.beside.keys()


def test_a_metric_that_is_edited_meanwhile_is_not_mixed_with_its_old_self(tmp_path):
    code = (
        "def size(item):\n    if {}:\n        open(__file__, 'a').write('#')\n    return len(item.output)\n"
    )
    (tmp_path / "mine.py").write_text(code.format("item.surprisals[0] != 1"))
    found = run_study(study(measure={"metrics": f"{tmp_path / 'mine.py'}:size"}), tmp_path / "out", workers=1)
    assert "was edited since this command began" in next(iter(found.failed.values()))


def text(item):
    return "yes"


def nothing(item):
    return math.nan


def first(item):
    return item.output[0] == "a"


def loss(item):
    return 1


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (
            {"measure": {"metrics": [text]}},
            r"metrics.py, line \d+: the metric text returned 'yes'.*The item was \{",
        ),
        ({"measure": {"metrics": nothing}}, "the metric nothing returned nan"),
        ({"measure": {"metrics": [first]}}, r"metrics.py, line \d+: IndexError.*with the output \[\]"),
        ({"measure": {"metrics": [loss]}}, "rename yours"),
        ({"measure": {"metrics": [lambda item: 1]}}, "write it with def"),
        ({"measure": {"metrics": ["first_word"]}}, "or one of first_token"),
        ({"seed": 3}, "^The study: unknown key 'seed' .did you mean 'seeds'"),
        ({"corpus": {"generator": reversal(None)}}, "do not call it"),
        ({"training": {"model": torch.nn.LSTM(2, 2)}}, "^training.model = .*may be functions"),
        ({"tests": {"long": {"argument": {}}}}, r"\[tests.long\]: unknown key 'argument'"),
        ({"tests": {"long": {"size": 5}}}, "say where its rows come from"),
        ({"tests": {"train": {"hold_out": "a"}}}, "name a set with"),
        ({"tests": {"long": {"arguments": {"most": 9}}}}, r"come from \[tests.long.arguments\]"),
        ({"tests": {"deep": {"hold_out": "length=9"}}}, "no row is in the group 'length=9'"),
        ({"tests": {"other": {"generator": lambda rng: [{"text": "a"}]}}}, "of different kinds"),
        (
            {"contrast": {"name": "c", "metric": "loss", "test": "long", "a": {}, "b": 1.0}},
            "no test set 'long'",
        ),
        ({"study": "logic", "corpus": {}, "tests": {"a": {}}}, "a study of your own"),
    ],
)
def test_a_mistake_is_one_message_before_any_training(more, message):
    with pytest.raises(TrainerError, match=message):
        make_plans([study(**more)], None, {})


@pytest.mark.parametrize(
    ("files", "sets"),
    [
        (["train.jsonl", "test.jsonl", "gen.jsonl", "test_long.jsonl"], {"test": 1, "gen": 2, "long": 3}),
        (["A_Training.jsonl", "A_Test10.jsonl", "A_Test2.jsonl"], {"test": 2, "test_10": 1}),
        (["a_train.jsonl", "a_test.jsonl", "b_train.jsonl", "b_test.jsonl"], {"test": 1}),
    ],
)
def test_a_folders_further_test_files_become_named_sets(files, sets, tmp_path):
    for place, name in enumerate(files):
        rows = [{"source": f"w{place} {n}", "target": "x", "rivals": {"other": "y"}} for n in range(20)]
        (tmp_path / name).write_text("\n".join(map(json.dumps, rows)))
    tally = Tally(CorpusSettings(path=str(tmp_path), subset="a" if "b_test.jsonl" in files else None))
    found = {split: {row.source.split()[0] for row in rows} for split, rows in tally.chunks()}
    assert found == {"train": {"w0"}, "validation": {"w0"}} | {name: {f"w{at}"} for name, at in sets.items()}
    assert json.loads(tally.tested["test"][0].extras) == {"rivals": {"other": "y"}}


@given(st.lists(st.integers(0, 500)))
def test_groups_sort_by_their_numbers(numbers):
    assert sorted((f"n={each}" for each in numbers), key=naturally) == [
        f"n={each}" for each in sorted(numbers)
    ]


def test_a_copy_without_items_opens_and_no_path_of_this_machine_is_stored(results, tmp_path):
    for name in ("study.json", "runs.csv", "measurements.csv"):
        shutil.copy(results.report.with_name(name), tmp_path)
    assert load_study(tmp_path).items.empty
    assert '"/' not in (tmp_path / "study.json").read_text("utf-8")


def test_the_notebook_goes_from_a_function_to_the_wrong_items(tmp_path):
    notebook = nbformat.read(ROOT / "docs/examples/wrong-items.ipynb", 4)
    check = "assert len(wrong) and (wrong.output != wrong.target).all() and set(wrong.seed) == {0, 1}"
    notebook.cells.append(nbformat.v4.new_code_cell(check))
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [
        each["data"]["text/html"]
        for cell in notebook.cells
        for each in cell.get("outputs", ())
        if "data" in each
    ]
    assert "On the “long” rows, the model scores" in shown[0] and "<table" in shown[1]
