"""Learning curves as Keras, pandas, NumPy, TensorBoard and Weights & Biases write them."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from formsense.probing import ProbingError, read_classes, read_curves
from formsense.probing.cli import app

NOISE = np.random.default_rng(0).normal(0, 0.004, (2, 6, 8))
CURVES = {
    name: (0.95 - 0.65 * np.exp(-np.arange(8) / pace) + noise).round(3)  # seeds x steps
    for name, pace, noise in zip(("lstm", "gru"), (1, 2), NOISE, strict=True)
}
VALUES = np.concatenate([curves.ravel() for curves in CURVES.values()]).tolist()
BOTH = list(CURVES)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def logs(columns, name="{group}_seed{seed}.csv"):
    for group, curves in CURVES.items():
        for seed, curve in enumerate(curves):
            pd.DataFrame(columns(group, curve)).to_csv(
                name.format(group=group, seed=seed), index=False, na_rep="nan"
            )


def command(*flags):
    return CliRunner().invoke(app, ["curves", ".", "--compare", *BOTH, "--no-figure", *flags])


@pytest.mark.parametrize(
    ("training", "validation"),
    [
        ("accuracy", "val_accuracy"),
        ("acc", "Valid Acc"),
        ("train/accuracy", "eval/accuracy"),
        ("score", "score_dev"),
    ],
)
def test_validation_is_preferred_to_training_and_named(training, validation):
    logs(lambda _, curve: {"epoch": range(8), training: 1 - curve / 9, "loss": 2, validation: curve})
    result = command("--json")
    assert json.loads(result.stdout)["area"]["a"] == pytest.approx(np.trapezoid(CURVES["lstm"]) / 7)
    assert f"steps from 'epoch', values from {validation!r}" in result.stderr


def test_test_scores_beside_plain_ones_need_a_choice():
    logs(lambda _, curve: {"epoch": range(8), "accuracy": curve, "test_accuracy": curve / 2})
    with pytest.raises(ProbingError, match="--value"):
        read_curves(".", BOTH)


def test_all_files_give_the_same_column():
    logs(
        lambda group, curve: (
            {"epoch": range(8), "loss": curve} | ({"accuracy": 0.5} if group == "gru" else {})
        )
    )
    with pytest.warns(UserWarning, match="those of 'loss', and not of 'accuracy'"):
        assert list(read_curves(".", BOTH)["value"]) == VALUES
    logs(lambda group, curve: {"epoch": range(8), "accuracy" if group == "gru" else "loss": curve})
    with pytest.raises(ProbingError, match="no column of values in common"):
        read_curves(".", BOTH)


def test_all_files_count_the_same_steps():
    logs(
        lambda group, curve: (
            {"epoch": range(8), "acc": curve} | ({"step": range(0, 16, 2)} if group == "gru" else {})
        )
    )
    assert set(read_curves(".", BOTH)["step"]) == set(range(8))
    logs(lambda group, curve: {"step" if group == "gru" else "epoch": range(8), "acc": curve})
    with pytest.raises(ProbingError, match="different units"):
        read_curves(".", BOTH)


def test_nan_can_mean_not_evaluated():
    logs(lambda _, curve: {"epoch": range(8), "val_accuracy": np.where(np.arange(8) % 2, curve, np.nan)})
    assert "give --skip-nan" in command().stderr
    assert "Cluster test on 4 checkpoints" in command("--skip-nan").stdout


WRITERS = {
    "pandas": lambda path, array: pd.DataFrame(array).to_csv(path),
    "numpy": lambda path, array: np.savetxt(path, array),
    "titled": lambda path, array: np.savetxt(
        path, array, delimiter=";", header="Accuracy, by seed", comments=""
    ),
    "bare": lambda path, array: np.savetxt(path, array, delimiter=",", fmt="%.3f"),
    "bars": lambda path, array: np.savetxt(path, array, delimiter="|", fmt="%.3f"),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_a_matrix_either_way_round(writer):
    for group, curves in CURVES.items():
        WRITERS[writer](f"{group}.csv", curves)
    assert list(read_curves(".", BOTH)["value"]) == VALUES
    assert "each row is a run" in command().stderr
    for group, curves in CURVES.items():
        WRITERS[writer](f"{group}.csv", curves.T)
    assert "Give --runs-in columns" in command().stderr
    assert list(read_curves(".", BOTH, runs_in="columns")["value"]) == VALUES
    assert read_curves(".", BOTH, runs_in="rows")["run"].nunique() == 8


@pytest.mark.parametrize("options", [{"index": False}, {"header": False}])
@pytest.mark.parametrize("runs_in", [None, "rows", "columns"])
def test_a_header_or_an_index_alone_never_passes_for_results(options, runs_in):
    for group, curves in CURVES.items():
        pd.DataFrame(curves, columns=[0, 10, 20, 50, 100, 200, 500, 1000]).to_csv(f"{group}.csv", **options)
    with pytest.raises(ProbingError, match="may be results or the table's"):
        read_curves(".", BOTH, runs_in=runs_in)


def test_a_missing_first_value_does_not_make_a_header_and_an_index_of_results():
    Path("lstm.csv").write_text(",0.7,0.9\n0.3,0.6,0.8\n0.2,0.7,0.9\n")
    with pytest.raises(ProbingError, match="line 1: the empty first cell"):
        read_curves(".", ["lstm"])
    Path("lstm.csv").write_text("NA,0.7,0.9\n0.3,0.6,0.8\n0.2,0.7,0.9\n")
    with pytest.warns(UserWarning) as caught:
        assert list(read_curves(".", ["lstm"])["value"]) == [0.7, 0.9, 0.3, 0.6, 0.8, 0.2, 0.7, 0.9]
    assert "1 empty values" in str(caught[0].message)


@pytest.mark.parametrize("options", [{"index_label": "step"}, {"index": False}, {}])
def test_a_named_column_for_each_seed(options):
    for (group, curves), order in zip(CURVES.items(), (1, -1), strict=True):
        frame = pd.DataFrame(curves.T, columns=[f"seed{n}" for n in range(6)])
        frame.iloc[:, ::order].to_csv(f"{group}.csv", **options)
    assert list(read_curves(".", BOTH, runs_in="columns")["value"]) == VALUES


def test_a_pattern_for_columns():
    columns = {
        f"{group}_seed{seed} - val/acc{end}": curve
        for group, curves in (CURVES | {"big_gru": CURVES["gru"]}).items()
        for seed, curve in enumerate(curves)
        for end in ("", "__MIN", "__MAX")
    }
    pd.DataFrame(columns).to_csv("export.csv", index_label="Step")
    assert "--pattern" in command().stderr
    result = command("--pattern", "{group}_seed{run} - val/acc")
    assert "6 paired runs" in result.stdout and "were not read: 'lstm_seed0 - val/acc__MIN'" in result.stderr
    assert list(read_curves(".", BOTH, pattern="{group}_seed{run} - *acc")["value"]) == VALUES
    assert "fits neither" in command("--pattern", "{group}-{run}").stderr
    assert "needs {group}" in command("--pattern", "seed{run}").stderr


def test_a_pattern_for_file_names():
    for tag, scale in (("val_acc", 1), ("loss", 3)):
        name = f"run-{{group}}_seed{{seed}}-tag-{tag}.csv"
        logs(
            lambda _, curve, scale=scale: {"Wall time": 1.7e9, "Step": range(8), "Value": scale * curve}, name
        )
    assert "--pattern" in command().stderr
    with pytest.warns(UserWarning, match="do not fit the pattern.*tag-loss"):
        assert list(read_curves(".", BOTH, pattern="run-{group}_seed{run}-tag-val_acc")["value"]) == VALUES
    assert "a second value" in command("--pattern", "run-{group}_seed{run}-*").stderr


def long_table(labels):
    rows = [
        f"{run},{label},{step},0.{step}\n"
        for label, runs in labels.items()
        for run in runs
        for step in (1, 2)
    ]
    Path("x.csv").write_text("run,cond,step,value\n" + "".join(rows))


@pytest.mark.filterwarnings("ignore:Rows labelled")
@pytest.mark.parametrize("third", ["neg", "Neg-", "neg-.", "_neg-"])
@pytest.mark.parametrize("runs", [(0, 1), (2, 3)])
def test_a_third_label_is_not_pooled_into_one_that_looks_like_it(third, runs):
    long_table({"neg-": (0, 1), "neg+": (0, 1), third: runs})
    table = read_curves("x.csv", ["neg-", "neg+"])
    assert len(table) == 8 and repr(third) in command_output()


def command_output():
    return CliRunner().invoke(app, ["curves", "x.csv", "--compare", "neg-", "neg+", "--no-figure"]).stderr


def test_a_slip_of_letter_case_fills_its_gap():
    long_table({"neg-": (0, 1), "NEG-": (2,), "neg+": (0, 1, 2)})
    assert len(read_curves("x.csv", ["neg-", "neg+"])) == 12
    assert "'NEG-' were read as 'neg-'" in command_output()


def test_classes_that_look_alike_stay_apart():
    Path("c.txt").write_text("neg-: a b\nneg: c d\nN: e f\nn: g h")
    with pytest.warns(UserWarning, match="'N' and 'n' were read as two classes"):
        assert list(read_classes("c.txt")) == ["neg-", "neg", "N", "n"]


def test_a_quote_never_swallows_rows():
    Path("c.tsv").write_text('token\tclass\n"\tmark\n!\tmark\nso\tword\nin"\tword\nas\tword\n')
    assert read_classes("c.tsv") == {"mark": ['"', "!"], "word": ["so", 'in"', "as"]}
    Path("x.csv").write_text('step,a,b,note\n1,1,1,"odd\n2,1,1,\n3,1,1,odd"\n4,1,1,\n')
    with pytest.raises(ProbingError, match="line 2: a quotation runs on"):
        read_curves("x.csv", ["a", "b"])


def test_files_that_a_folder_hides_are_named():
    logs(lambda _, curve: {"epoch": range(8), "acc": curve})
    Path("lstm_seed6.txt").touch()
    Path("more").mkdir()
    with pytest.warns(UserWarning, match=r"not read: 'lstm_seed6.txt', 'more'"):
        read_curves(".", BOTH)


def test_the_default_figure_replaces_only_our_own():
    logs(lambda _, curve: {"epoch": range(8), "acc": curve})
    Path("lstm-vs-gru.pdf").write_text("mine")
    for _ in range(2):
        assert CliRunner().invoke(app, ["curves", ".", "--compare", *BOTH]).exit_code == 0
    assert sorted(path.name for path in Path().glob("*.pdf")) == ["lstm-vs-gru-2.pdf", "lstm-vs-gru.pdf"]
    assert Path("lstm-vs-gru.pdf").read_text() == "mine"


def test_letters_that_the_font_lacks_get_one_note():
    long_table({"知る": (0, 1), "思う": (0, 1)})
    notes = CliRunner().invoke(app, ["curves", "x.csv", "--compare", "知る", "思う"]).stderr
    assert notes.count("font.family") == 1 and "Glyph" not in notes


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("layout", ["wide", "long"])
def test_memory_stays_under_200_bytes_a_value(layout):
    values = np.random.default_rng(0).random((200, 10_000))
    if layout == "wide":
        frame = pd.DataFrame(values).assign(seed=np.arange(200) // 2, model=BOTH * 100)
    else:
        rows = np.arange(values.size) // 10_000
        frame = pd.DataFrame(
            {"seed": rows // 2, "model": np.array(BOTH)[rows % 2], "step": np.tile(range(10_000), 200)}
        )
        frame["value"] = values.ravel()
    frame.to_csv("x.csv", index=False, float_format="%.8f")
    script = (
        "import re; from formsense.probing import read_curves\n"
        "peak = lambda: int(re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1])\n"
        "before = peak(); table = read_curves('x.csv', ['lstm', 'gru']); print(len(table), peak() - before)"
    )
    count, kilobytes = map(int, subprocess.check_output([sys.executable, "-c", script]).split())
    assert count == values.size and 1024 * kilobytes < 200 * count


def test_columns_that_are_no_runs_are_named_and_left_out():
    for group, curves in CURVES.items():
        table = pd.DataFrame(curves.T).add_prefix("seed").rename_axis("step")
        table.assign(epoch=range(8), mean=curves.mean(0), std=curves.std(0)).to_csv(f"{group}.csv")
    with pytest.warns(UserWarning, match="not read as runs: 'epoch', 'mean', 'std'"):
        assert read_curves(".", BOTH, runs_in="columns")["value"].tolist() == VALUES


@pytest.mark.parametrize(
    "edge",
    [
        {"index": [42, 7, 123, 0, 1, 2]},
        {"columns": np.arange(1, 9) / 2},
        {"columns": [1, 2, 3, 5, 10, 20, 50, 99]},
    ],
)
def test_labels_along_one_edge_are_not_read_as_results(edge):
    for group, curves in CURVES.items():
        table = pd.DataFrame(curves * (100.1 if 99 in edge.get("columns", []) else 1), **edge)
        table.to_csv(f"{group}.csv", index="index" in edge, header="columns" in edge)
    with pytest.raises(ProbingError, match="may be results or the table's"):
        read_curves(".", BOTH)


def test_a_star_that_stands_for_another_measure_in_each_group_is_noted():
    names = {"lstm": "acc", "gru": "loss"}
    columns = {f"{g}_seed{n} - {names[g]}": curve for g in BOTH for n, curve in enumerate(CURVES[g])}
    pd.DataFrame(columns).rename_axis("step").to_csv("chart.csv")
    with pytest.warns(UserWarning, match="stands for 'acc', 'loss'"):
        read_curves("chart.csv", BOTH, pattern="{group}_seed{run} - *")


def test_the_one_shared_column_is_not_taken_for_the_measure():
    logs(lambda group, curve: {"step": range(8), "lr": 0.1, {"lstm": "loss", "gru": "acc"}[group]: curve})
    with pytest.raises(ProbingError, match="--value"):
        read_curves(".", BOTH)


@pytest.mark.filterwarnings("ignore:The values are those of")
@pytest.mark.parametrize("name", ["ValAccuracy", "{}_val_acc"])
def test_other_spellings_of_validation_accuracy(name):
    logs(lambda group, curve: {"step": range(8), "accuracy": 1, name.format(group): curve})
    assert read_curves(".", BOTH)["value"].tolist() == VALUES
