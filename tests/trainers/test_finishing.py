"""The default recipe: its optimiser, its average, and when it stops."""

import runpy
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, strategies as st

from formsense.trainers import TrainConfig, TrainerError, train_model
from formsense.trainers.files import read_json, read_table, write_json
from formsense.trainers.models import build_model
from formsense.trainers.training import finishing
from formsense.trainers.training.averaging import Average
from formsense.trainers.training.finishing import Evaluation, Group
from formsense.trainers.training.muon import Muon, inner_matrices, orthogonalised

LANGUAGES = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/languages.py"))


def followed(loss, correct=None, train_loss=None, limit=20_000, groups=lambda step: {}):
    """The evaluations of a run whose scores are these functions of the step, up to where it stops."""
    history = []
    step = 0
    while step <= limit and not (history and finishing.has_finished(history)):
        scores = loss(step), correct and correct(step), (train_loss or loss)(step), groups(step)
        history.append(Evaluation(step, *scores))
        step += finishing.steps_between(TrainConfig(), step, 7)
    return history


def test_evaluations_thin_out_as_the_run_grows():
    steps = [each.step for each in followed(lambda step: 1 - step / 1000, limit=720)]
    assert steps == [*range(0, 160, 10), *range(160, 320, 20), *range(320, 640, 40), 640, 720]


@pytest.mark.parametrize(
    ("scores", "last", "ending"),
    [
        ([lambda s: max(1, 2 - s / 100)], 400, "levelled"),  # 300 steps after the last gain
        ([lambda s: max(1, 2 - s / 1280)], 1920, "levelled"),  # or a third of the run
        ([lambda s: 1 + abs(s - 100) / 100, None, lambda s: 0.5], 150, "levelled"),  # it overfits
        ([lambda s: 1 / (1 + s), lambda s: min(1, s / 200)], 300, "perfect"),
        ([lambda s: 1 / (1 + s), lambda s: min(1, s / 10)], 100, "perfect"),
        ([lambda s: 0.35, lambda s: 0.5], 2080, "levelled"),
        ([lambda s: 0.35, lambda s: 0.5, lambda s: 0.01], 2080, "memorised"),
        ([lambda s: 0.35 * (s < 1920), lambda s: 0.5 if s < 1920 else 1], 2880, "perfect"),  # as parity does
        ([lambda s: 3 - s / 10_000], 19_200, "cut-short"),
    ],
)
def test_where_a_run_stops(scores, last, ending):
    history = followed(*scores)
    assert (history[-1].step, finishing.ending(history)) == (last, ending)


@pytest.mark.parametrize(
    ("rare", "last", "ending"),
    [
        (lambda s: Group(2, 0, 5), 2080, "levelled"),  # it gets the long wait
        (lambda s: Group(2, 0, 2), 2080, "levelled"),
        (lambda s: Group(2, 0, 1), 300, "levelled"),  # one wrong row shows nothing
        (lambda s: Group(0.5, 0.6, 5), 300, "levelled"),  # nor do two of five
        (lambda s: Group(0.5, 0.6, 20), 2080, "levelled"),
        (lambda s: Group(2, 0, 5) if s < 960 else Group(0.1, 1, 5), 960, "levelled"),  # until it is learned
        (lambda s: Group(2, 0, 5) if s < 200 else Group(1, 0.6, 5), 2240, "levelled"),  # and not half learned
        (lambda s: Group(max(1, 2 - s / 5120), 0, 5), 7680, "levelled"),  # or while its own loss falls
        (lambda s: Group(2 - s / 20_000, 0, 5), 19_200, "cut-short"),
    ],
)
def test_a_rare_group_that_is_behind_keeps_the_run_going(rare, last, ending):
    history = followed(
        lambda s: 0.1 + rare(s).loss / 2000,
        lambda s: 0.99,
        groups=lambda s: {"common": Group(0.1, 0.99, 995), "rare": rare(s)},
    )
    assert (history[-1].step, finishing.ending(history)) == (last, ending)


def test_a_group_that_gains_only_in_models_that_are_not_kept_does_not_hold_a_run_for_ever():
    history = followed(
        lambda s: 0.1 + s / 1000, lambda s: 0.95, groups=lambda s: {"rare": Group(2 - s / 20_000, 0, 5)}
    )
    assert (history[-1].step, finishing.ending(history)) == (2080, "levelled")


def test_groups_are_read_where_a_file_has_their_three_scores():
    scores = {
        "all": {"loss": 1, "correct": 0.5, "rows": 9},
        "rare": {"loss": 2, "perplexity": 7.4, "correct": 0, "rows": 4},
        "of an older slots run": {"correct": 1},
        "of plain text": {"loss": 3, "rows": 5},
        "answer=no": {"picked": 1},
    }
    rows = [("10", "train", "all", "loss", "0.7"), ("10", "test", "rare", "loss", "5")]
    rows += [("10", "validation", group, *each) for group, own in scores.items() for each in own.items()]
    assert finishing.evaluations(rows) == [Evaluation(10, 1, 0.5, 0.7, {"rare": Group(2, 0, 4)})]


def test_irregular_verbs_are_waited_for_except_by_a_run_that_an_earlier_release_began(tmp_path, monkeypatch):
    regular = [f"to v{n},it was v{n} ed,regular" for n in range(3)]
    irregular = [f"to odd{n},it was past{n} then,irregular" for n in range(40)]
    for split, rows in (("train", regular * 6000 + irregular), ("validation", regular * 330 + irregular[:3])):
        (tmp_path / f"{split}.csv").write_text("\n".join(["source,target,verb", *rows]))
    run, config = tmp_path / "run", TrainConfig(model="small-lstm", layers=1, max_steps=240)
    monkeypatch.setattr(finishing, "_GAIN", 0.1)  # so that the loss is soon level
    monkeypatch.setattr(finishing, "_WAIT", 20)

    def train():
        return train_model(tmp_path / "train.csv", run, config, validation=tmp_path / "validation.csv")

    def as_it_was(path, record):
        write_json(path, {key: value for key, value in record.items() if key != "waits_for_groups"})

    with monkeypatch.context() as patch:
        patch.setattr("formsense.trainers.runs.folder.write_json", as_it_was)
        earlier = train()
    history = finishing.evaluations(row.values() for row in read_table(run / "metrics.csv"))
    assert earlier["ending"] == "levelled" and history[-1].groups["verb=irregular"].correct < 0.5

    (run / "model.safetensors").unlink()
    assert train() == earlier

    write_json(run / "run.json", read_json(run / "run.json") | {"waits_for_groups": True})
    (run / "done.json").unlink()
    later = train()
    assert later["ending"] == "cut-short" and later["steps"] > earlier["steps"]


def test_a_short_run_on_a_plateau_has_not_finished():
    assert finishing.ending(followed(lambda s: 0.35, lambda s: 0.5, limit=1000)) == "cut-short"


@given(st.lists(st.floats(0.1, 3), min_size=1, max_size=40))
def test_a_run_that_has_just_gained_has_not_levelled(losses):
    history = [Evaluation(500 * index, loss, None, 0.0) for index, loss in enumerate(losses)]
    history.append(Evaluation(500 * len(losses), min(losses) - 0.01, None, 0.0))
    assert not finishing.has_levelled(history)


def test_muon_takes_the_steps_of_torchs_own():
    torch.manual_seed(0)
    ours = [torch.nn.Parameter(torch.zeros(shape)) for shape in ((24, 8), (24, 8), (8, 24))]
    theirs = [torch.nn.Parameter(each.detach().clone()) for each in ours]
    muon = Muon(ours, weight_decay=2.0)
    reference = torch.optim.Muon(theirs, lr=0.02, weight_decay=2.0, momentum=0.9)
    for _ in range(4):
        for one, other in zip(ours, theirs, strict=True):
            one.grad = torch.randn(one.shape)
            other.grad = one.grad.clone()
        muon.step(0.01)
        reference.step()
    for one, other in zip(ours, theirs, strict=True):
        assert (one - other).norm() < 0.04 * other.norm()  # which rounds to bfloat16


@given(st.integers(1, 32), st.integers(-6, 3), st.integers(0, 99))
def test_a_gradient_of_low_rank_keeps_its_directions_and_gains_no_others(rank, scale, seed):
    torch.manual_seed(seed)
    grad = torch.randn(1, 128, rank) @ torch.randn(1, rank, 32) * 10.0**scale
    (move,) = orthogonalised([grad])
    left, values, right = torch.linalg.svd(grad.double(), full_matrices=False)
    values = values / (values.norm() + 1e-7)
    for _ in range(5):
        values = 3.4445 * values - 4.775 * values**3 + 2.0315 * values**5
    assert (move - left * values[:, None] @ right).norm() < 0.02 * move.norm()


@pytest.mark.parametrize(("model", "count"), [("medium-lstm", 4), ("medium-transformer", 16), ("gpt2", 16)])
def test_muon_leaves_out_the_tables_of_words_and_places(model, count):
    matrices = inner_matrices(build_model(TrainConfig(model=model), 11, longest=9))
    assert len(matrices) == count and not any(11 in each.shape for each in matrices)


def test_the_average_weights_later_steps_more_and_leaves_the_model_as_it_was():
    weight = torch.zeros(1)
    average = Average([weight])
    for step, value in enumerate([5.0, 1.0, 2.0]):
        weight.fill_(value)
        average.add(step)
    with average.in_place():
        assert weight.item() == pytest.approx(np.average([5, 1, 2], weights=[1, 9, 45]))
    assert weight.item() == 2


@pytest.mark.parametrize(
    ("name", "model"),
    [("parity", "medium-lstm"), ("brackets", "medium-lstm"), ("copying", "medium-transformer")],
)
def test_it_is_learned_with_no_settings(name, model, tmp_path):
    most_loss = LANGUAGES["write"](LANGUAGES["TASKS"][name]._replace(rows=10_000), tmp_path / "rows", 0)
    done = train_model(tmp_path / "rows", tmp_path / "run", TrainConfig(model=model))
    assert done["finished"]
    assert done["validation"]["loss"] < most_loss if most_loss else done["test"]["correct"] >= 0.99


def test_a_loss_that_blows_up_but_stays_a_number_gives_no_result(corpus, tmp_path):
    with pytest.raises(TrainerError, match="Training diverged: the loss rose from"):
        train_model(corpus, tmp_path, TrainConfig(model="small-lstm", learning_rate=20, max_steps=20))
    assert not (tmp_path / "done.json").exists()


@pytest.mark.parametrize("recipe", ["tuned", "paper"])
def test_the_other_recipes_have_none_of_it(recipe):
    config = TrainConfig(model="medium-lstm", recipe=recipe)
    assert not any((config.muon, config.averaging, config.until_finished, config.gate_bias, config.max_steps))


def test_a_limit_of_the_users_replaces_the_ceiling():
    assert TrainConfig().last_step(10) == 20_000
    assert TrainConfig(max_epochs=1000).last_step(3200) == 100_000
    assert not TrainConfig(max_steps=50, decay_fraction=0.5).until_finished
    with pytest.raises(ValueError, match="needs a known end"):
        TrainConfig(decay_fraction=0.5)


def test_a_pretrained_model_whose_loss_rises_from_next_to_nothing_has_not_diverged():
    history = [finishing.Evaluation(0, 0.004, None, None), finishing.Evaluation(50, 0.01, None, 0.14)]
    assert finishing.has_diverged(history) and not finishing.has_diverged(history, untrained=2)
