"""Real worker processes, real signals."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from formsense.studies import run_study
from formsense.studies.folder.paths import longest_path
from formsense.studies.folder.study_json import status_of
from formsense.studies.planning.plans import make_plans
from formsense.trainers.files import locked, read_table

posix = pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")


def measurements(folder):
    return (folder / "measurements.csv").read_bytes()


def written(folder, pattern):
    return {path: path.stat().st_mtime_ns for path in folder.glob(pattern)}


def gone(processes):
    def running(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return not any(map(running, processes))


def as_on_a_laptop(folder):
    """The environment for the imitations in laptop/sitecustomize.py."""
    (folder.parent / "refused").mkdir()
    return {
        "PYTHONPATH": os.pathsep.join([str(Path(__file__).with_name("laptop")), *sys.path]),
        "SCANNED_FOLDER": str(folder),
        "PYTHONIOENCODING": "cp1252",
        "PYTHONUTF8": "0",
        "LC_ALL": "C.UTF-8",
    }


def finish(process):
    out, err = process.communicate(timeout=600)
    assert process.returncode == 0, err
    return out


@posix
def test_stopped_and_restarted_here_and_on_a_laptop_it_ends_as_an_unbroken_study(
    study_file, unbroken, tmp_path, start, wait_for
):
    out = tmp_path / "Études de Łukasz [1]"
    command = "run", study_file, "--out", out, "--workers", 2
    laptop = as_on_a_laptop(out)
    moments = [
        ("runs/*/run.json", signal.SIGINT, laptop),
        ("runs/*/checkpoint", signal.SIGKILL, {}),
        ("results/*", signal.SIGINT, {}),
    ]
    for pattern, how, environment in moments:
        process = start(*command, env=environment)
        wait_for(lambda pattern=pattern, process=process: any(out.glob(pattern)) and process.children())
        workers = process.children(recursive=True)
        process.send_signal(how)
        assert "Traceback" not in process.communicate(timeout=120)[1]
        assert process.returncode != 0
        wait_for(lambda workers=workers: gone(workers))
    process = start(*command, "--estimate", env=laptop)
    printed, notes = process.communicate(timeout=600)
    assert process.returncode == 0, notes
    assert measurements(out) == measurements(unbroken)
    assert notes.index("Estimate: about") < notes.index("done    ")
    assert "\\u0141ukasz" in printed  # the code page lacks the letter
    assert {"measurements.csv", "done.json"} <= {path.name for path in (tmp_path / "refused").iterdir()}
    # The length that Windows is warned about is enough for every path.
    allowed = max(map(longest_path, make_plans([study_file], None, {})[0].jobs))
    assert max(len(str(path.relative_to(out))) for path in out.rglob("*")) <= allowed


def test_a_shard_and_a_whole_study_share_a_folder(study_file, unbroken, tmp_path, start):
    command = "run", study_file, "--out", tmp_path, "--workers", 1
    for process in [start(*command, "--shard", part) for part in ("1/2", "1/1")]:
        finish(process)
    assert measurements(tmp_path) == measurements(unbroken)


def test_more_seeds_and_a_failing_run(study_file, unbroken, tmp_path, start):
    out = shutil.copytree(unbroken, tmp_path / "study")
    before = written(out, "runs/*/*.*") | written(out, "corpora/*/*/*")
    changes = "--seeds", 3, "--set", "training.learning_rate=[1e30, 5e-3]", "--set", "corpus.names=syntactic"
    process = start("run", study_file, "--out", out, "--workers", 1, *changes)
    assert "3 run(s) failed" in process.communicate(timeout=600)[1]
    assert process.returncode == 1
    assert before.items() <= (written(out, "runs/*/*.*") | written(out, "corpora/*/*/*")).items()
    runs = status_of(out)
    assert [run["status"] for run in runs] == ["failed"] * 3 + ["done"] * 3
    assert "Training diverged: the loss became" in runs[0]["error"]
    assert runs[0]["run"] in (out / "report.html").read_text("utf-8")
    with locked(out / "runs" / runs[0]["run"], ".worker.lock"):
        assert status_of(out)[0]["status"] == "running"


def test_the_attitude_paper_preset_with_small_numbers(tmp_path):
    fixed = {"embedding": 16, "layers": 1, "decoder_layers": 1, "batch_size": 32, "max_steps": 40}
    overrides = {f"training.{key}": value for key, value in fixed.items()}
    overrides |= {
        "corpus.names": "equal_balanced",
        "corpus.size": 2400,
        "search.trials": 3,
        "measure.dropout_passes": 2,
    }
    result = run_study("attitude", tmp_path, preset="paper", overrides=overrides, workers=1)
    assert result.failed == {}
    (trials,) = map(read_table, tmp_path.glob("searches/*/trials.csv"))
    (record,) = (json.loads(path.read_text()) for path in tmp_path.glob("runs/*/run.json"))
    best = max(trials, key=lambda trial: float(trial["validation_correct"]))
    assert (len(trials), record["settings"]["learning_rate"]) == (3, float(best["learning_rate"]))

    # The trainer's general rule and the corpus package's own one agree on the test split.
    (metrics,) = map(read_table, tmp_path.glob("runs/*/metrics.csv"))
    trainer = {
        row["group"]: row["value"] for row in metrics if (row["split"], row["metric"]) == ("test", "correct")
    }
    own = [row for row in read_table(tmp_path / "measurements.csv") if row["metric"] == "test_correct"]
    assert [float(row["value"]) for row in own] == pytest.approx(
        [float(trainer[row["group"]]) for row in own]
    )
    assert len(own) == 4


@posix
def test_a_two_worker_search_survives_a_kill(unbroken, tmp_path, start, wait_for):
    (tmp_path / "s.toml").write_text("[training]\nlayers = 1\nmax_steps = 20\nbatch_size = 8")
    corpus, out = next(unbroken.glob("corpora/syntactic-*")), tmp_path / "search"
    command = (
        "search",
        "--corpus",
        corpus,
        "--out",
        out,
        "--config",
        tmp_path / "s.toml",
        "--trials",
        6,
        "--workers",
        2,
    )
    process = start(*command)
    wait_for(lambda: (out / "trials/2/run.json").exists())
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    result = json.loads(finish(start(*command, "--json")))
    trials = read_table(out / "trials.csv")
    assert [trial["state"] for trial in trials] == ["complete"] * 6
    # A kill in the middle of a draw uses up that trial's number, so only those that had begun are certain.
    assert [trial["trial"] for trial in trials[:3]] == ["0", "1", "2"]
    assert len({trial["learning_rate"] for trial in trials}) == 6
    assert result["retrained"]["test"]["rows"] == 100


# Two nodes of one CPU each, on loopback. It prints the address, and stops when its input closes.
# The head's API server is left out: even with usage statistics off, it probes cloud metadata addresses.
CLUSTER = """
import sys
from unittest.mock import patch
from ray.cluster_utils import Cluster
patch("ray._private.node.Node.start_api_server").start()
node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 10**8}
cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
cluster.add_node(**node)
print(cluster.address, flush=True)
sys.stdin.read()
cluster.shutdown()
"""


def test_ray_with_a_worker_killed(study_file, unbroken, tmp_path, start, wait_for, hub):
    pytest.importorskip("ray")
    # Ray binds to loopback alone, and a request to any other host would end at the stand-in.
    environment = hub.env | {
        "HOME": str(tmp_path),
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_worker_niceness": "0",  # or its workers would wait for every other test
    }
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with psutil.Popen([sys.executable, "-c", CLUSTER], env=environment, **pipes) as cluster:
        process = start(
            "run", study_file, "--out", tmp_path, "--ray", cluster.stdout.readline().strip(), env=environment
        )
        wait_for(lambda: any(tmp_path.glob("runs/*/run.json")))
        busy = [
            child for child in cluster.children(recursive=True) if "ray::work" in " ".join(child.cmdline())
        ]
        busy[0].kill()
        finish(process)
    assert measurements(tmp_path) == measurements(unbroken)
    assert hub.requests == []
