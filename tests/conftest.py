"""Keeps the tests off the network and out of the user's caches, and makes property tests repeatable."""

import atexit
import os
import shutil
import tempfile

import pytest
from hypothesis import settings
from tests.figures import save_no_figures

_home = tempfile.mkdtemp(prefix="formsense-tests-")
atexit.register(shutil.rmtree, _home, ignore_errors=True)

# The Hugging Face libraries read these once, on import.
os.environ["HF_HOME"] = _home
os.environ["HF_HUB_DISABLE_XET"] = "1"
os.environ["HF_UPDATE_DOWNLOAD_COUNTS"] = "0"
os.environ["OMP_NUM_THREADS"] = "1"
os.environ.pop("HF_TOKEN", None)

settings.register_profile("formsense", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("formsense")

pytest_plugins = ["tests.hub_standin", "tests.warm_worker"]


def pytest_configure(config):
    # Exact repeats hold on a CPU, so the tests see a GPU only under `-m gpu`.
    if config.option.markexpr != "gpu":
        os.environ["CUDA_VISIBLE_DEVICES"] = ""


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Chromium on the path")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture(scope="module")
def undrawn():
    """For tests that look at no picture."""
    with pytest.MonkeyPatch.context() as patch:
        save_no_figures(patch)
        yield
