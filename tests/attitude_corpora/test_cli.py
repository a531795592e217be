import json
import subprocess
import sys

import pytest
from pydantic import ValidationError

from formsense.attitude_corpora import DISTRIBUTIONS, AttitudeConfig, AttitudeError, read_config, verify

CLEAN = """\
size = 2000
min_per_condition = 5
value_tokens = "distinct"

[proportions.mine]
verbs = { factive = 2, contrafactive = 1, non-factive = 1 }
main_values = "93:3.5:3.5"
"""


def test_no_names_builds_all_nine(tmp_path, command):
    done = command("build", "--out", tmp_path, "--size", 400, "--json")
    report = json.loads(done.out)
    assert done.code == 0 and tuple(report["datasets"]) == DISTRIBUTIONS
    assert json.loads(command("stats", tmp_path, "--json").out) == report
    assert verify(tmp_path).ok


def test_flags_override_the_file(tmp_path, command):
    (tmp_path / "s.toml").write_text(CLEAN)
    assert command("build", "--out", tmp_path, "--config", tmp_path / "s.toml", "--size", 1500).code == 0
    settings = json.loads((tmp_path / "mine/corpus.json").read_text())["settings"]
    assert (settings["size"], settings["min_per_condition"], settings["value_tokens"]) == (
        1500,
        5,
        "distinct",
    )


def test_stats_prints_splits_and_conditions(built, command):
    lines = [line.split() for line in command("stats", built / "equal_balanced").out.splitlines()]
    assert lines[1][:4] == ["equal_balanced", "801", "100", "100"]
    assert ["UTU", "non-factive", "matching"] in [line[:3] for line in lines]
    assert sum(int(line[-1]) for line in lines[-21:]) == 1001


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["build", "--out", "x", "equal"], "Choose from equal_balanced"),
        (["build", "--out", "x", "--size", "0"], "size = 0"),
        (["build", "--out", "x", "--seed", "-1"], "seed = -1"),
        (["build", "--out", "x", "--value-tokens", "same"], "'shared' or 'distinct'"),
        (["build", "--out", "x", "--config", "absent.toml"], "absent.toml cannot be read"),
        (["build", "--out", "x", "--size", "200000"], "size = 172044 or less"),
        (["stats", "x"], "no dataset in x"),
        (["verify", "."], "no dataset in ."),
    ],
)
def test_mistakes_exit_with_2_and_write_nothing(tmp_path, monkeypatch, command, args, message):
    monkeypatch.chdir(tmp_path)
    done = command(*args)
    assert (done.code, done.out, list(tmp_path.iterdir())) == (2, "", [])
    assert message in done.err and done.err.count("\n") == 1


def test_help_imports_neither_torch_nor_datasets():
    command = [sys.executable, "-X", "importtime", "-m", "formsense.attitude_corpora", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported and not imported & {"torch", "datasets"}


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "  \r\n\r\n"),
        CLEAN.replace("size", "Size").replace("distinct", "Distinct").replace("{ factive", "{ Factive"),
        CLEAN.replace("_", "-").replace("non-factive", "non_factive"),
        CLEAN.replace("2000", "2_000").replace("= 5", '= "5"'),
        CLEAN.replace('"93:3.5:3.5"', '"T-heavy"'),
        CLEAN.replace('"93:3.5:3.5"', "[93, 3.5, 3.5]"),
        CLEAN.replace('"93:3.5:3.5"', "{ failure = 3.5, true = 93, false = 3.5 }"),
        CLEAN.replace(":", " : "),
    ],
)
def test_settings_as_people_type_them(tmp_path, text):
    (tmp_path / "s.toml").write_bytes(text.encode())
    mine = {"verbs": (2, 1, 1), "main_values": (93, 3.5, 3.5)}
    expected = AttitudeConfig(
        size=2000, min_per_condition=5, value_tokens="distinct", proportions={"mine": mine}
    )
    assert read_config(tmp_path / "s.toml").model_dump_json() == expected.model_dump_json()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"sise = 5", "unknown key 'sise' .*min_per_condition"),
        (b"seed = 1\nsize = 2,000", "line 2"),
        (b'size = "160.000"', "plain digits"),
        (b"size = 160.000", "plain digits"),
        (b"size = true", "plain digits"),
        (b"size = 1\nSIZE = 2", "size twice"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (CLEAN.encode() + b"seed = 1", "unknown key 'proportions.mine.seed'"),
        (CLEAN.replace(":3.5:3.5", ":7").encode(), "each of true, false, failure"),
        (CLEAN.replace("3.5", "3,5").encode(), r"main_values.false = '3,5'"),
        (CLEAN.replace("= 2,", "= nan,").encode(), "verbs.factive = 'nan'"),
        (CLEAN.replace("= 2,", "= -2,").encode(), r"verbs.factive = -2"),
        (CLEAN.replace("93:3.5:3.5", "0:0:0").encode(), "above 0"),
        (CLEAN.replace(".mine", "").encode(), r"\[proportions.NAME\]"),
        (CLEAN.replace("mine", "Equal_Balanced").encode(), "already"),
        (CLEAN.replace("mine", '"<b>&1"').encode(), "will name a folder"),
        (CLEAN.replace("mine", '"../up"').encode(), "will name a folder"),
        pytest.param(b"x = " + b"[" * 5000, "not valid TOML", id="deep"),
        pytest.param(b"size = " + b"9" * 5000, "not valid TOML", id="digits"),
        pytest.param(b"#" * 1_000_001, "limit is 1 MB", id="long"),
    ],
)
def test_bad_settings_name_the_file_and_the_cause(tmp_path, content, message):
    (tmp_path / "s.toml").write_bytes(content)
    with pytest.raises(AttitudeError, match=rf"s\.toml.*{message}"):
        read_config(tmp_path / "s.toml")


def test_the_config_is_frozen_and_strict():
    with pytest.raises(ValidationError):
        AttitudeConfig().size = 5
    with pytest.raises(ValidationError):
        AttitudeConfig(sise=5)
