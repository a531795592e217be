"""The built manual, opened from files with no network."""

import shutil
import subprocess
import sys

from .test_docs import ROOT


def test_the_search_works_offline(browser, tmp_path):
    shutil.copy(ROOT / "zensical.toml", tmp_path)
    shutil.copytree(ROOT / "docs", tmp_path / "docs", ignore=shutil.ignore_patterns("*.gz"))
    subprocess.run([sys.executable, "-m", "zensical", "build"], cwd=tmp_path, check=True, capture_output=True)
    page = browser.new_page(offline=True)
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto((tmp_path / "out/site/guides/installing.html").as_uri())
    page.locator(".md-search__button").click()
    page.get_by_placeholder("Search").fill("Elman")
    page.locator("a[href*='learners.html?h=Elman']").click()
    page.wait_for_url("**/guides/learners.html*")
    assert [url for url in asked if not url.startswith(("file:", "data:"))] == []
