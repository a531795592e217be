"""Small corpora written straight in the dataset folder's format, without the corpus packages."""

import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch

from formsense.trainers import TrainConfig, train_model
from formsense.trainers.training.update import Updater


def write_corpus(folder, name, splits, **about):
    (folder / name).mkdir(parents=True)
    for split, rows in splits.items():
        pq.write_table(pa.Table.from_pylist(rows), folder / name / f"{split}.parquet")
    files = {split: [f"{split}.parquet"] for split in splits}
    about = {"format_version": 1, "files": files, "token_classes": {}, "settings": {}} | about
    (folder / name / "corpus.json").write_text(json.dumps(about))
    return folder


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """Nested brackets around one word. 97 training rows leave a last batch of one at batch size 8."""
    rng = random.Random(0)

    def rows(count):
        depths = [rng.randrange(7) for _ in range(count)]
        return [{"text": "( " * n + rng.choice(["&2", "will-eat", "c"]) + " )" * n} for n in depths]

    splits = {"train": rows(97), "validation": rows(22), "test": rows(15)}
    vocabulary = ["(", ")", "&2", "will-eat", "c"]
    folder = tmp_path_factory.mktemp("brackets")
    return write_corpus(folder, "brackets", splits, task="language-model", vocabulary=vocabulary)


@pytest.fixture(scope="session")
def slot_corpus(tmp_path_factory):
    """After `same`, say `yes` and copy two letters. After `other`, `no` or `never` and any other pair."""
    rng = random.Random(0)

    def row(same):
        pair = [rng.choice("abc"), rng.choice("xyz")]
        other = rng.choice([[p, q] for p in "abc" for q in "xyz" if [p, q] != pair])
        return {
            "source": " ".join(["same", *pair] if same else ["other", *pair, "please"]),
            "target": " ".join(["yes", *pair] if same else [rng.choice(["no", "never"]), *other]),
            "accepted": [["yes"], pair[:1], pair[1:]] if same else [["no", "never"], [], []],
            "forbidden": None if same else ["", *pair],
            "groups": ["kind=same" if same else "kind=other"],
        }

    sizes = {"train": 400, "validation": 100, "test": 60}
    splits = {split: [row(i % 5 > 0) for i in range(size)] for split, size in sizes.items()}
    slots = [("answer", ["yes", "no", "never"]), ("first", list("abc")), ("second", list("xyz"))]
    return write_corpus(
        tmp_path_factory.mktemp("copy"),
        "copy",
        splits,
        task="slots",
        vocabulary=["same", "other", "please", *"abcxyz"],
        slots=[{"name": name, "words": words} for name, words in slots],
    )


@pytest.fixture(scope="session", params=["medium-transformer", "medium-lstm"])
def run(request, corpus, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    config = TrainConfig(model=request.param, layers=2, batch_size=16, max_steps=80, learning_rate=0.01)
    train_model(corpus, out, config)
    return out


@pytest.fixture(scope="session")
def slot_run(slot_corpus, tmp_path_factory):
    out = tmp_path_factory.mktemp("slot-run")
    config = TrainConfig(
        model="small-slots", embedding=32, dropout=0.1, batch_size=32, max_steps=200, recipe="tuned"
    )
    train_model(slot_corpus, out, config)
    return out


@pytest.fixture
def killed(monkeypatch):
    """Takes the arguments of `train_model`, and interrupts it just after the checkpoint of step 2."""
    original = Updater.__call__

    def update(self, rows, step, rate):
        if step == 3:
            raise KeyboardInterrupt
        return original(self, rows, step, rate)

    def train(corpus, out, config, **options):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Updater, "__call__", update)
            train_model(corpus, out, config, checkpoint_seconds=0, **options)
        assert list(out.glob("checkpoint/step-*2.safetensors"))

    return train


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device, and -m gpu")
