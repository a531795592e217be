import numpy as np
import pytest
import torch

from formsense.trainers import TrainConfig, TrainerError, dropout_passes, evaluate, sample, train_model
from formsense.trainers.data.corpus import load_corpus
from formsense.trainers.files import read_table
from formsense.trainers.models import build_model
from formsense.trainers.runs.folder import waits_for_groups
from formsense.trainers.tasks import slots
from formsense.trainers.training import finishing


def test_the_model_learns_and_is_scored_every_20_steps(slot_run, slot_corpus):
    scores = evaluate(slot_run, slot_corpus)
    assert scores["correct"] == {"all": 1.0, "kind=other": 1.0, "kind=same": 1.0}
    assert scores["picked"]["answer=no"] + scores["picked"]["answer=never"] == pytest.approx(1)
    rows = read_table(slot_run / "metrics.csv")
    curve = [
        r for r in rows if (r["split"], r["group"], r["metric"]) == ("validation", "kind=same", "correct")
    ]
    assert [int(r["step"]) for r in curve] == list(range(0, 201, 20))
    assert float(curve[0]["value"]) < 0.5
    history = finishing.evaluations(row.values() for row in rows)
    assert waits_for_groups(slot_run) and set(history[-1].groups) == {"kind=other", "kind=same"}


def test_an_output_is_wrong_only_if_all_forbidden_words_come_together(slot_corpus):
    data = load_corpus(slot_corpus).splits["test"]
    outputs = np.array([[a, b, c] for a in range(3) for b in range(3, 6) for c in range(6, 9)])
    other, same = (slots.is_correct(data, np.full(27, row), outputs, [0, 3, 6, 9]) for row in (0, 1))
    assert other.sum() == 2 * 8
    assert outputs[same].tolist() == [data.target[1].tolist()]


def test_the_first_slot_is_scored_whatever_the_others_hold(slot_corpus, monkeypatch):
    corpus, config = load_corpus(slot_corpus), TrainConfig(model="small-slots")
    data, model = corpus.splits["validation"], build_model(config, 12, corpus.slots).eval()
    monkeypatch.setattr(model, "greedy", lambda memory: torch.tensor([[0, 3, 6]] * 100))  # always "yes a x"
    found = {
        (group, name): value for group, name, value in slots.measure(model, data, np.arange(100), config)
    }
    assert [found[group, "first_correct"] for group in ("kind=same", "kind=other", "all")] == [1, 0, 0.8]
    assert found["kind=same", "correct"] < 0.3


def test_a_group_has_the_loss_and_the_count_of_its_own_rows(slot_corpus):
    corpus, config = load_corpus(slot_corpus), TrainConfig(model="small-slots")
    data, model = corpus.splits["validation"], build_model(config, 12, corpus.slots).eval()
    rows = slots.choose_rows(data, 30)
    found = {(group, name): value for group, name, value in slots.measure(model, data, rows, config)}
    for group, is_member in zip(data.labels, data.groups[rows].T, strict=True):
        summed = slots.summed_loss(model, slots.prepare(model, data, rows[is_member], config)).item()
        assert (found[group, "loss"], found[group, "rows"]) == pytest.approx((summed / 15, 15), rel=1e-5)


def test_a_stratified_sample_is_weighted_back(slot_corpus, monkeypatch):
    corpus, config = load_corpus(slot_corpus), TrainConfig(model="small-slots")
    data = corpus.splits["validation"]
    rows = slots.choose_rows(data, 20)
    assert data.groups[rows].sum(0).tolist() == [10, 10]
    monkeypatch.setattr(slots, "is_correct", lambda data, rows, *_: data.groups[rows, 1])
    metrics = slots.measure(build_model(config, 12, corpus.slots).eval(), data, rows, config)
    assert ("all", "correct", 0.8) in metrics


def test_dropout_passes_differ_and_repeat_by_seed(slot_run, slot_corpus):
    passes = dropout_passes(slot_run, slot_corpus, passes=8)
    assert len({scores["picked"]["answer=no"] for scores in passes}) > 1
    assert passes == dropout_passes(slot_run, slot_corpus, passes=8)


def test_requests_that_make_no_sense_are_errors(slot_run, slot_corpus, corpus, tmp_path):
    train_model(slot_corpus, tmp_path, TrainConfig(model="small-slots", max_steps=1))
    with pytest.raises(TrainerError, match="without dropout"):
        dropout_passes(tmp_path, slot_corpus)
    with pytest.raises(TrainerError, match="needs a causal language model"):
        sample(slot_run)
    with pytest.raises(TrainerError, match="cannot learn a language-model corpus"):
        train_model(corpus, tmp_path / "other", TrainConfig(model="small-slots"))
