import shutil

import pyarrow.parquet as pq
import pytest

from formsense.logic_corpora import LogicConfig, build
from formsense.logic_corpora.cli import main


@pytest.fixture(scope="session")
def small():
    return LogicConfig(train_size=300, validation_size=40, test_size=40, symbols=30)


@pytest.fixture(scope="session")
def built(tmp_path_factory, small):
    """All four corpora. Tests that change them take `copy`."""
    return build(tmp_path_factory.mktemp("logic"), config=small)


@pytest.fixture
def copy(built, tmp_path):
    return shutil.copytree(built, tmp_path / "corpora")


@pytest.fixture(scope="session")
def rows():
    def read(root, name, split="train"):
        files = sorted((root / name).glob(f"{split}-*.parquet"))
        return [row for file in files for row in pq.ParquetFile(file).read().to_pylist()]

    return read


@pytest.fixture
def run(capsys):
    """Runs the command, and gives its exit code, stdout and stderr."""

    def command(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return stopped.value.code, *capsys.readouterr()

    return command
