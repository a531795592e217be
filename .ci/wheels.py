"""Checks that all that hatch installs, the tools included, has a wheel for each system that we serve.

It installs nothing, and needs a network. uv comes with hatch, which says where it is.
"""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# uv's name for each system, its version of macOS, and the oldest and newest Python.
SYSTEMS = [
    ("aarch64-apple-darwin", "13.0", ["3.11", "3.14"]),
    ("aarch64-apple-darwin", "14.0", ["3.11", "3.15"]),
    ("x86_64-pc-windows-msvc", "", ["3.11", "3.15"]),
    ("aarch64-manylinux_2_28", "", ["3.11", "3.15"]),
    ("x86_64-manylinux_2_28", "", ["3.11", "3.15"]),
]


def requirements() -> list[str]:
    found = tomllib.loads((ROOT / "hatch.toml").read_text("utf-8"))["envs"]["default"]["dependencies"]
    for path in ROOT.glob("packages/*/pyproject.toml"):
        project = tomllib.loads(path.read_text("utf-8"))["project"]
        found += project["dependencies"] + project.get("optional-dependencies", {}).get("studies", [])
    return [line for line in found if not line.startswith("formsense")]


def fault(system: str, macos: str, python: str) -> str:
    command = [os.environ["HATCH_UV"], "pip", "compile", "--quiet", "-", ROOT / "requirements-dev.txt"]
    command += ["--only-binary", ":all:", "--python-platform", system, "--python-version", python]
    environment = os.environ | ({"MACOSX_DEPLOYMENT_TARGET": macos} if macos else {})
    wanted = "\n".join(requirements())
    ended = subprocess.run(command, input=wanted, env=environment, capture_output=True, text=True)
    return ended.stderr if ended.returncode else ""


if __name__ == "__main__":
    failed = False
    for system, macos, pythons in SYSTEMS:
        for python in pythons:
            found = fault(system, macos, python)
            print(f"{system} {macos}".strip() + f", Python {python}: {found or 'wheels for all'}", flush=True)
            failed |= bool(found)
    sys.exit(failed)
