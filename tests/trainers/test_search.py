import json
import threading
from pathlib import Path

import pytest

from formsense.trainers import TrainerError, run_search
from formsense.trainers.files import read_table
from formsense.trainers.search import trials as search
from formsense.trainers.search.space import PAPER_SPACE, default_space, distributions
from formsense.trainers.workers import Pool, WorkerDied

FIXED = {"layers": 1, "max_steps": 3, "batch_size": 8}
SPACE = {
    "learning_rate": {"low": 1e-4, "high": 1e-1, "log": True},
    "hidden": {"low": 8, "high": 64, "step": 8},
}


class ThreadPool(Pool):
    """Two workers that search at once, and train one at a time in this process."""

    def __init__(self):
        super().__init__()
        self.size, self.device, self.turn = 2, "cpu", threading.Lock()

    def call(self, function, *arguments):
        with self.turn:
            return function(*arguments)

    def _stop_workers(self):
        pass


@pytest.fixture(autouse=True)
def in_process(monkeypatch):
    monkeypatch.setattr(search, "open_pool", lambda workers, device: ThreadPool())


@pytest.mark.parametrize("database", [False, True])
def test_three_trials_and_three_more_are_six_different_settings(database, corpus, tmp_path):
    storage = f"sqlite:///{tmp_path}/trials.db" if database else None
    options = {"training": FIXED, "space": SPACE, "storage": storage}
    run_search(corpus, tmp_path, trials=3, **options)
    first = read_table(tmp_path / "trials.csv")
    if not database:
        with (tmp_path / "journal.log").open("a") as journal:
            journal.write('{"op_code": 4, "wor')  # as a full disk would leave it
    result = run_search(corpus, tmp_path, trials=6, **options)
    trials = read_table(tmp_path / "trials.csv")
    assert trials[:3] == first
    assert len({row["learning_rate"] for row in trials}) == len(trials) == 6
    best = min(trials, key=lambda row: float(row["validation_loss"]))
    settings = json.loads(Path(result["run"], "run.json").read_text())["settings"]
    assert (settings["learning_rate"], settings["seed"]) == (float(best["learning_rate"]), 1)
    assert result["retrained"]["test"]["rows"] == 15
    with pytest.raises(TrainerError, match="another space"):
        run_search(corpus, tmp_path, **options | {"space": {"hidden": [8]}})


def test_failed_trials_are_recorded_and_a_small_space_is_used_up(slot_corpus, tmp_path, monkeypatch):
    train = search.train_when_free

    def short_of_memory(corpus, out, config, **options):
        if config.learning_rate == 0.2:
            raise RuntimeError("CUDA out of memory")
        if config.learning_rate == 0.3:
            raise WorkerDied
        return train(corpus, out, config, **options)

    monkeypatch.setattr(search, "train_when_free", short_of_memory)
    space = {"learning_rate": [1e-9, 0.01, 0.2, 0.3, 1e30]}
    result = run_search(slot_corpus, tmp_path, training=FIXED | {"max_steps": 30}, space=space, trials=10)
    errors = {float(row["learning_rate"]): row["error"] for row in read_table(tmp_path / "trials.csv")}
    assert (result["trials"], result["failed"], result["settings"]["learning_rate"]) == (5, 3, 0.01)
    assert "memory" in errors[0.2] and "memory" in errors[0.3] and "loss became" in errors[1e30]


def test_the_default_space_is_the_papers_less_what_is_fixed():
    base = {"model": "large-slots", "batch_size": 8}
    space = distributions(default_space(base), base)
    assert set(space) == set(PAPER_SPACE) - {"batch_size"}
    assert (space["embedding"].low, space["embedding"].high, space["embedding"].step) == (48, 480, 24)
    assert space["learning_rate"].log


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ({"hiden": [8]}, "did you mean 'hidden'"),
        ({"hidden": 8}, "list of choices"),
        ({"hidden": {"low": 9, "high": 3}}, "space.hidden"),
        ({"hidden": {"low": 1.5, "high": 3}}, "whole numbers"),
        ({"layers": [1, 2]}, "fixed"),
    ],
)
def test_bad_spaces(space, message):
    with pytest.raises(TrainerError, match=message):
        distributions(space, FIXED)


def test_a_bad_database_url_does_not_show_its_password(corpus, tmp_path):
    with pytest.raises(TrainerError, match="database") as caught:
        run_search(corpus, tmp_path, storage="nosuchkind://me:hunter2@127.0.0.1/x")
    assert "hunter2" not in str(caught.value)


def test_two_folders_on_one_database_are_two_searches(corpus, tmp_path):
    options = {"training": FIXED, "space": SPACE, "storage": f"sqlite:///{tmp_path}/trials.db"}
    for name in "ab":
        told = []
        run_search(corpus, tmp_path / name, trials=1, report=told.append, **options)
        assert told[0] == "Training on cpu, in 2 workers." and len(told) == 2


def test_a_push_to_the_hub_does_not_change_a_search(hub, tmp_path):
    first = hub.put("me/words", {"train.csv": b"text\na b\nb a\n", "validation.csv": b"text\na\n"})

    def push(line):
        if line.startswith("trial"):
            hub.put("me/words", {"validation.csv": b"text\na\nb\n"})

    for trials in (1, 2):
        result = run_search("me/words", tmp_path, training=FIXED, space=SPACE, trials=trials, report=push)
        assert result["retrained"]["validation"]["rows"] == 1
    records = [json.loads(path.read_text()) for path in tmp_path.rglob("run.json")]
    assert {record["corpus"]["revision"] for record in records} == {first.sha}
