import subprocess
import sys
from importlib.metadata import entry_points

import pytest


@pytest.mark.parametrize("name", ["logic", "attitude", "probe", "train", "pairs", "study"])
def test_help_imports_neither_torch_nor_datasets(name):
    (entry,) = entry_points(group="console_scripts", name=f"formsense-{name}")
    script = f"from {entry.module} import {entry.attr} as main; main()"
    ended = subprocess.run(
        [sys.executable, "-X", "importtime", "-c", script, "--help"], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in ended.stderr.splitlines()}
    assert (ended.returncode, "Usage" in ended.stdout) == (0, True)
    assert "typer" in imported
    assert not imported & {"torch", "datasets", "transformers"}
