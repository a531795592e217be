import numpy as np
import pytest

from formsense.trainers import TrainConfig, TrainerError, train_model
from formsense.trainers.runs.folder import open_run
from formsense.trainers.runs.snapshots import load_snapshot

SETTINGS = {"layers": 1, "batch_size": 16, "max_steps": 10, "eval_every": 4}


def test_snapshots_run_from_the_initial_to_the_best_weights_and_change_nothing(corpus, tmp_path):
    plain = train_model(corpus, tmp_path / "plain", TrainConfig(**SETTINGS))
    kept = train_model(corpus, tmp_path / "kept", TrainConfig(**SETTINGS, snapshots=True))
    assert (kept["id"], kept["test"]) == (plain["id"], plain["test"])
    model = open_run(tmp_path / "kept").model
    seen = {}
    for path in sorted(tmp_path.glob("kept/snapshots/*")):
        load_snapshot(path, model)
        seen[int(path.stem.removeprefix("step-"))] = model.embedding.weight.detach().numpy().copy()
    assert list(seen) == [0, 4, 8, 10]
    with np.load(tmp_path / "plain/embeddings.npz") as arrays:
        assert (seen[0] == arrays["initial"]).all() and (seen[kept["best_step"]] == arrays["final"]).all()
    assert not (tmp_path / "plain/snapshots").exists()


def test_somebody_elses_snapshots_folder_is_left_alone(corpus, tmp_path):
    (tmp_path / "snapshots").mkdir()
    (tmp_path / "snapshots/step-1.safetensors").touch()
    with pytest.raises(TrainerError, match="its snapshots would be lost"):
        train_model(corpus, tmp_path, TrainConfig(**SETTINGS, snapshots=True))
