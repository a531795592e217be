"""Rows with a source and a target, and metrics by group, against one row at a time in `transformers`."""

import json
import random

import pandas as pd
import pytest
import torch
from hypothesis import given, strategies as st
from transformers import AutoModelForCausalLM, AutoTokenizer

from formsense.trainers import TrainConfig, TrainerError, train_model
from formsense.trainers.data.corpus import load_corpus
from formsense.trainers.data.groups import labels_of


def write(folder, make):
    rng, splits = random.Random(0), {}
    for split, size in (("train", 200), ("validation", 20), ("test", 40)):
        words = [rng.choices("abc", k=rng.randint(1, 4)) for _ in range(size)]
        splits[split] = [
            make(each) | {"groups": [f"length={len(each)}", f"first={each[0]}"]} for each in words
        ]
        (folder / f"{split}.jsonl").write_text("\n".join(map(json.dumps, splits[split])))
    return splits["test"]


def scores(run):
    rows = pd.read_csv(run / "metrics.csv")
    return rows[rows["split"] == "test"].set_index(["group", "metric"])["value"]


def token_losses(model, ids):
    logits = model(torch.tensor([ids])).logits[0, :-1]
    return torch.nn.functional.cross_entropy(logits, torch.tensor(ids[1:]), reduction="none").tolist()


@pytest.mark.parametrize("name", ["medium-transformer", "medium-lstm", "gpt2"])
def test_only_the_target_is_scored_and_correct_is_what_greedy_decoding_gives(name, tmp_path):
    rows = write(tmp_path, lambda words: {"source": " ".join(words), "target": " ".join(words[:-3:-1])})
    config = TrainConfig(model=name, layers=1, max_steps=70, batch_size=16, learning_rate=0.01)
    train_model(tmp_path, run := tmp_path / "run", config)
    model, vocabulary = AutoModelForCausalLM.from_pretrained(run), AutoTokenizer.from_pretrained(run).vocab
    for row in rows:
        prompt = [vocabulary[word] for word in f"<bos> {row['source']} <sep>".split()]
        answer = [vocabulary[word] for word in f"{row['target']} <eos>".split()]
        made = model.generate(torch.tensor([prompt]), do_sample=False, max_new_tokens=len(answer))
        row["right"] = made[0].tolist() == prompt + answer
        row["losses"] = token_losses(model, prompt + answer)[-len(answer) :]
    found = scores(run)
    assert 0 < found["all", "correct"] < 1
    for group in {"all", *(group for row in rows for group in row["groups"])}:
        own = [row for row in rows if group in ("all", *row["groups"])]
        losses = [loss for row in own for loss in row["losses"]]
        assert found[group, "correct"] == pytest.approx(sum(row["right"] for row in own) / len(own))
        assert found[group, "loss"] == pytest.approx(sum(losses) / len(losses), rel=1e-4)


def test_text_rows_have_their_loss_by_group_at_every_evaluation(tmp_path):
    rows = write(tmp_path, lambda words: {"text": " ".join(words)})
    train_model(tmp_path, run := tmp_path / "run", TrainConfig(layers=1, max_steps=10, eval_every=5))
    model, vocabulary = AutoModelForCausalLM.from_pretrained(run), AutoTokenizer.from_pretrained(run).vocab
    texts = [f"<bos> {row['text']} <eos>".split() for row in rows if "first=b" in row["groups"]]
    losses = [loss for text in texts for loss in token_losses(model, [vocabulary[word] for word in text])]
    assert scores(run)["first=b", "loss"] == pytest.approx(sum(losses) / len(losses), rel=1e-4)
    curves = pd.read_csv(run / "metrics.csv").query("split == 'validation' and metric == 'loss'")
    assert list(curves[curves["group"] == "first=b"]["step"]) == [0, 5, 10]


@pytest.mark.parametrize(
    "content",
    [
        "source,target,groups\na b,true,x=1; y\nb,false,y\n",
        "My items\n\nGroups;Target;Source\n\"['x=1', 'y']\";true;a b\n;;\ny;false;b\n",
    ],
)
def test_a_table_of_labelled_rows_is_read_however_it_was_saved(content, tmp_path):
    (tmp_path / "rows.csv").write_text(content)
    corpus = load_corpus(tmp_path / "rows.csv", validate=False)
    train = corpus.splits["train"]
    assert train.texts(corpus.tokens) == ["a b <sep> true", "b <sep> false"]
    assert [train.groups.sets[kind] for kind in train.groups.of_row] == [("x=1", "y"), ("y",)]


@pytest.mark.parametrize(("second", "noted"), [("TRUE", True), ("true", False), ("FALSE", False)])
def test_targets_that_differ_only_in_letter_case_get_a_note(second, noted, tmp_path):
    (tmp_path / "rows.csv").write_text(f"source,target\na,true\nA,{second}\n")
    notes = load_corpus(tmp_path / "rows.csv", validate=False).origin["notes"]
    assert any("'true' and 'TRUE' differ only in letter case" in note for note in notes) == noted


@pytest.mark.parametrize(
    ("rows", "model", "message"),
    [
        ([{"source": "a", "target": "b"}, {"text": "a"}], "gpt2", "Use one kind"),
        ([{"source": "a", "target": ""}], "gpt2", "a source and no target"),
        ([{"source": "a <sep> a", "target": "b"}], "gpt2", "<sep>"),
        ([{"source": "a", "target": "b"}], "bert", "masked model cannot"),
    ],
)
def test_rows_that_cannot_be_learned_are_refused(rows, model, message, tmp_path):
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows * 30)))
    with pytest.raises(TrainerError, match=message):
        train_model(tmp_path / "rows.jsonl", tmp_path / "run", TrainConfig(model=model, max_steps=1))


@given(st.lists(st.text("abc=1", min_size=1), max_size=4))
def test_a_cell_of_groups_reads_as_the_list_that_it_was_written_from(labels):
    for cell in (labels, str(labels), json.dumps(labels), "; ".join(labels)):
        assert labels_of(cell) == tuple(sorted(set(labels)))
