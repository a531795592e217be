"""Every command that takes --out, pointed at a folder of a user's files with the names that it writes."""

import inspect
import shutil
from importlib.metadata import entry_points
from typing import get_type_hints

import pytest
import typer

from formsense.logic_corpora import LogicConfig, build
from formsense.trainers import TrainConfig, train_model

STUDY = (
    "--seeds 1 --workers 1 --set corpus.names=syntactic --set corpus.train_size=200 "
    "--set training.max_steps=2 --set measure.samples=2 --set measure.max_tokens=9 "
    "--set measure.probe_items=false"
)
COMMANDS = {
    "logic build": "grounding --train-size 50 --validation-size 5 --test-size 5",
    "logic pairs": "{corpus} --size 4",
    "attitude build": "equal_balanced --size 600",
    "train": "--corpus {corpus} --config {train}",
    "export": "{run}",
    "study run": f"logic {STUDY}",
    "study search": "--corpus {corpus} --config {search} --trials 1 --workers 1",
}
PROGRAMS = {
    e.name.removeprefix("formsense-"): e
    for e in entry_points(group="console_scripts")
    if e.name.startswith("formsense-")
}


def test_no_command_with_out_is_missing_here():
    found = set()
    for name, entry in PROGRAMS.items():
        program = typer.main.get_command(entry.load().__globals__["app"])
        for word, command in (getattr(program, "commands", None) or {"": program}).items():
            if any("--out" in parameter.opts for parameter in command.params):
                found.add(f"{name} {word}".strip())
    assert found == set(COMMANDS)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("command", COMMANDS)
def test_a_users_files_are_never_touched(command, tmp_path, monkeypatch, capsys):
    places = {name: tmp_path / name for name in ("corpus", "train", "search", "run")}
    build(places["corpus"], "grounding", LogicConfig(train_size=200, validation_size=20, symbols=10))
    places["train"].write_text("max_steps = 2\nsnapshots = true")
    places["search"].write_text("[training]\nmax_steps = 2\n[space]\nbatch_size = [8]")
    if command == "export":
        train_model(places["corpus"], places["run"], TrainConfig(max_steps=1))
    program, *words = f"{command} {COMMANDS[command].format(**places)}".split()
    for module in ("train", "export_cli"):
        monkeypatch.setattr(f"formsense.trainers.{module}.show_log", lambda: None)

    def run(out):
        monkeypatch.setattr("sys.argv", [program, *words, "--out", str(out)])
        with pytest.raises(SystemExit) as ended:
            PROGRAMS[program].load()()
        return ended.value.code

    ours, mine = tmp_path / "ours", tmp_path / "mine"
    assert run(ours) == 0
    names = [path.relative_to(ours) for path in ours.rglob("*") if path.is_file() and path.name[0] != "."]
    names += {"train": [".staging/a"], "study search": ["trials/0/notes.txt"]}.get(command, [])
    tops = {str(name).partition("/")[0] for name in names}
    # All of the names at once, and then each file or subfolder on its own.
    for chosen in [names, *([name for name in names if str(name).partition("/")[0] == top] for top in tops)]:
        for name in chosen:
            (mine / name).parent.mkdir(parents=True, exist_ok=True)
            (mine / name).write_text('{"mine": true}')
        before = contents(mine)
        capsys.readouterr()
        assert run(mine) == 2, chosen
        assert str(mine) in capsys.readouterr().err
        assert contents(mine) == before
        shutil.rmtree(mine)


@pytest.mark.parametrize("command", ["logic build", "attitude build"])
def test_data_files_without_a_manifest_are_not_taken_for_stale_ones(command, tmp_path, monkeypatch):
    program, *words = f"{command} {COMMANDS[command]} --out {tmp_path}".split()
    (tmp_path / words[1]).mkdir()
    (tmp_path / words[1] / "train-0123456789abcdef-00000.parquet").write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(SystemExit, match="2"):
        PROGRAMS[program].load()(words)
    assert contents(tmp_path) == before


def test_no_flag_reads_a_thousands_dot_as_a_decimal_point():
    for entry in PROGRAMS.values():
        program = typer.main.get_command(entry.load().__globals__["app"])
        for command in (getattr(program, "commands", None) or {"": program}).values():
            hints = get_type_hints(inspect.unwrap(command.callback))
            for parameter in (p for p in command.params if hints.get(p.name) in (int, int | None)):
                with pytest.raises(Exception, match="plain digits"):
                    command.make_context("x", [parameter.opts[0], "100.000"])
