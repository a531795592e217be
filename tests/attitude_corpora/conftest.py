import shutil
from types import SimpleNamespace

import pyarrow.parquet as pq
import pytest

from formsense.attitude_corpora import AttitudeConfig, build
from formsense.attitude_corpora.cli import main


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """Two small datasets, for tests that only read."""
    root = tmp_path_factory.mktemp("attitude")
    build(root, ["equal_balanced", "c-light_t-heavy"], AttitudeConfig(size=1001))
    return root


@pytest.fixture
def folder(built, tmp_path):
    return shutil.copytree(built, tmp_path / "data")


@pytest.fixture(scope="session")
def read_rows():
    def read(root, name="equal_balanced", split="*"):
        files = sorted((root / name).glob(f"{split}-*.parquet"))
        return [row for file in files for row in pq.ParquetFile(file).read().to_pylist()]

    return read


@pytest.fixture
def command(capsys):
    def run(*args):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, args)))
        out, err = capsys.readouterr()
        return SimpleNamespace(code=stop.value.code, out=out, err=err)

    return run
