"""Runs the tests on the lowest version of each dependency that a package declares. Arguments go to pytest.

Where packages declare different floors for one dependency, the highest is tried, since they share an
environment. It takes a download of several gigabytes, for the oldest torch.
"""

import subprocess
import sys
import tempfile
import tomllib
import venv
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

ROOT = Path(__file__).resolve().parents[1]
PACKAGES = sorted((ROOT / "packages").iterdir())
LINTERS = {"import-linter", "mypy", "ruff"}  # no test needs them, and their own floors are higher than ours


def floors() -> dict[str, Version]:
    found: dict[str, Version] = {}
    for package in PACKAGES:
        project = tomllib.loads((package / "pyproject.toml").read_text("utf-8"))["project"]
        extras = (line for lines in project.get("optional-dependencies", {}).values() for line in lines)
        for each in map(Requirement, (*project["dependencies"], *extras)):
            if not (name := canonicalize_name(each.name)).startswith("formsense"):
                (floor,) = (Version(part.version) for part in each.specifier if part.operator == ">=")
                found[name] = max(floor, found.get(name, floor))
    return found


if __name__ == "__main__":
    pins = floors()
    lines = (ROOT / "requirements-dev.txt").read_text("utf-8").splitlines()
    tools = [tool for line in lines if (tool := line.partition("#")[0].strip())]
    wanted = [
        *(f"{name}=={floor}" for name, floor in pins.items()),
        *(tool for tool in tools if Requirement(tool).name not in {*pins, *LINTERS}),
        *(f"--editable={package}" for package in PACKAGES),
    ]
    with tempfile.TemporaryDirectory() as folder:
        venv.create(folder, with_pip=True)
        python = str(Path(folder, "bin", "python"))
        subprocess.run([python, "-m", "pip", "install", "--quiet", *wanted], check=True)
        tests = [python, "-m", "pytest", "-n", "2", "--dist", "worksteal", *sys.argv[1:]]
        sys.exit(subprocess.run(tests, cwd=ROOT).returncode)
