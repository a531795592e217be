import json
import subprocess
import sys

import pytest
from pydantic import ValidationError

from formsense.logic_corpora import LogicConfig
from formsense.logic_corpora.cli import main


def test_flags_override_the_settings_file(tmp_path, run):
    file = tmp_path / "settings.toml"
    file.write_bytes(
        b"\xef\xbb\xbftrain_size = 1_000 \r\n\r\nsymbols = 40\r\ngamma = 0.5\r\ntest_size = 5\r\n"
    )
    code, out, _ = run(
        "build", "Syntactic", "--out", tmp_path / "o", "--config", file, "--train-size", 70, "--json"
    )
    assert code == 0 and json.loads(out)["corpora"]["syntactic"]["sentences"] == 70
    settings = json.loads((tmp_path / "o/syntactic/corpus.json").read_text())["settings"]
    assert LogicConfig(**settings) == LogicConfig(train_size=70, symbols=40, gamma=0.5, test_size=5)


def test_stats_shows_the_paper(built, run):
    code, out, _ = run("stats", built)
    assert code == 0 and "28.51" in out and "34.06" in out


@pytest.mark.parametrize(
    ("arguments", "content", "message"),
    [
        ("build --out o --gamma 1.5", None, "gamma must be a number from 0 to 1, not 1.5"),
        ("build --out o --gamma nan", None, "gamma must be"),
        ("build --out o --test-size 0", None, "test_size must be a whole number from 1"),
        ("build --out o --workers 0", None, "workers must be"),
        ("build --out o semantic", None, "Choose from syntactic, truthfulness"),
        ("build --out f", b"", "f is a file"),
        ("build --out f/o", b"", "Cannot write"),
        ("build --out o --config f", None, "Cannot read f"),
        ("build --out o --config f", b"gama = 0.5", "f: unknown setting 'gama'. Did you mean gamma?"),
        ("build --out o --config f", b"seed = true", "f: seed must be a whole number"),
        ("build --out o --config f", b"seed = 1\ngamma = 0,5", "line 2"),
        ("build --out o --config f", b"seed = " + b"[" * 5_000, "f is not TOML"),
        ("build --out o --config f", b"seed = " + b"9" * 5_000, "f is not TOML"),
        ("build --out o --config f", b"", "f is empty"),
        ("stats o", None, "no corpus at o"),
        ("verify o", None, "no corpus at o"),
        ("publish o user/repo --dry-run", None, "no corpus at o"),
        ("score f", b" \n", "no sentences"),
        ("score f", "sym1".encode("utf-16"), "not UTF-8"),
        ("score f", b"sym1\n" + b"( " * 600_000, "f, line 2: The formula has 1,199,999 characters"),
    ],
    ids=range(20),
)
def test_mistakes_get_one_message(arguments, content, message, tmp_path, monkeypatch, run):
    monkeypatch.chdir(tmp_path)
    if content is not None:
        (tmp_path / "f").write_bytes(content)
    code, out, err = run(*arguments.split())
    assert (code, out, err.count("\n")) == (2, "", 1) and message in err
    assert not (tmp_path / "o").exists()


def test_settings_are_frozen_and_closed():
    with pytest.raises(ValidationError):
        LogicConfig(gama=0.5)
    with pytest.raises(ValidationError):
        LogicConfig().seed = 1


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "formsense.logic_corpora", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "verify" in done.stdout and "typer" in imported
    assert not imported & {"torch", "datasets", "z3", "huggingface_hub"}


@pytest.mark.parametrize(
    "setting",
    [
        "train_size = 100.000",
        'symbols = "5.000"',
        "hold_out_depth = 1.000",
        "[connectives.XOR]\nsynonyms = 1.000",
    ],
)
def test_a_dot_that_may_mark_thousands_is_refused(setting, tmp_path, capsys):
    (tmp_path / "s.toml").write_text(setting)
    for flags in (["--config", str(tmp_path / "s.toml")], ["--train-size", "100.000"]):
        with pytest.raises(SystemExit, match="2"):
            main(["build", "--out", str(tmp_path / "out"), *flags])
        assert ".000" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_decimals_that_are_not_in_doubt_stay_and_an_idle_setting_is_named(tmp_path, capsys):
    (tmp_path / "s.toml").write_text("train_size = 1e2\ntest_size = 10.0\ngamma = 1.000")
    with pytest.raises(SystemExit, match="0"):
        main(["build", "informativity", "--out", str(tmp_path / "out"), "--config", str(tmp_path / "s.toml")])
    assert "gamma has no effect on informativity" in capsys.readouterr().err


@pytest.mark.parametrize("test_size", ["1000", "450"], ids=["foreseen", "found while drawing"])
def test_a_rare_held_out_kind_gets_advice_that_would_help(test_size, tmp_path, capsys):
    flags = ["--hold-out-depth", "7", "--gamma", "0.66", "--train-size", "500", "--test-size", test_size]
    with pytest.raises(SystemExit, match="2"):
        main(["build", "grounding", "--out", str(tmp_path), *flags])
    message = capsys.readouterr().err.lower()
    assert "raise gamma, or lower hold_out_depth" in message and "symbols" not in message
