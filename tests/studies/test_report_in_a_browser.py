"""Each kind of report in Chromium: at a desk, on a phone and on paper, opened far from its folder."""

import base64
import io
import os
import re
import shutil
from pathlib import Path

import pytest
from PIL import Image, ImageStat
from playwright.sync_api import sync_playwright
from pypdf import PdfReader

from formsense.studies import run_study, write_report
from formsense.studies.folder.outcomes import result_path
from formsense.studies.folder.study_json import add_plans, read_plans
from formsense.studies.planning.plans import make_plans

KINDS = ["logic", "attitude", "custom", "sweep"]
LONG = "<script>alert(1)</script>_a_name_that_goes_on_and_on_and_never_has_a_space_in_it"
WIDTHS = {"desktop": 1280, "tablet": 861, "phone": 390, "print": 680}  # A4, less its margins

# Every piece of text and every picture that lies outside the page, or outside its table cell.
CLIPPED = """() => {
  const width = document.documentElement.clientWidth, faults = [];
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), range = new Range();
  for (let node; node = walker.nextNode();) {
    if (!node.data.trim() || !node.parentElement.checkVisibility()) continue;
    range.selectNodeContents(node);
    const box = range.getBoundingClientRect();
    const cell = node.parentElement.closest("td, th")?.getBoundingClientRect();
    if (box.left < 0 || box.right > Math.min(width, cell?.right ?? width) + 1) faults.push(node.data);
  }
  for (const each of document.querySelectorAll("img, table")) {
    if (each.getBoundingClientRect().right > width + 1) faults.push(each.outerHTML.slice(0, 80));
  }
  return document.documentElement.scrollWidth > width ? ["the page", ...faults] : faults;
}"""
SMALLEST = """() => Math.min(...[...document.querySelectorAll("body *")]
  .filter(e => e.checkVisibility()).flatMap(
  e => [null, "::before"].map(part => parseFloat(getComputedStyle(e, part).fontSize))))"""


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Chromium on the path")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


def make(kind, out, request):
    if kind == "logic":
        return request.getfixturevalue("unbroken") / "report.html"
    if kind == "sweep":  # 32 cells, which borrow the logic study's measurements
        source = request.getfixturevalue("unbroken")
        real = {(job.corpus, job.seed): result_path(source, job) for job in read_plans(source)[0].jobs}
        sweep = {"training.learning_rate": [1e-3, 2e-3, 3e-3, 1e-2], "training.dropout": [0, 0.1]}
        sweep |= {"training.model": ["medium-lstm", "medium-transformer"]}
        sides = {"a": {"group": "and-or", "dropout": 0}, "b": {"group": "and-or", "dropout": 0.1}}
        sweep |= {"contrast": [{"name": "dropout", "metric": "accuracy", **sides}]}
        (plan,) = make_plans([request.getfixturevalue("study_file")], None, sweep)
        add_plans(out, [plan])
        (out / "results").mkdir()
        for job in plan.jobs:
            shutil.copy(real[job.corpus, job.seed], result_path(out, job))
        write_report(out)
        return out / "report.html"
    settings = {"seeds": 2, "training.max_steps": 20, "training.eval_every": 10}
    if kind == "attitude":
        settings |= {"corpus.size": 1800, "measure.dropout_passes": 2, "measure.dropout_rows": 60}
        settings |= {"corpus.task": ["production", "comprehension"]}
    else:
        sides = {"a": {"group": "nouns=1"}, "b": {"group": "nouns=4"}}
        settings |= {"name": LONG, "question": LONG, "corpus.train_size": 300, "measure.pairs_size": 40}
        settings |= {"contrast": [{"name": LONG, "metric": "loss", "summary": "area", **sides}]}
    result = run_study(kind, out, overrides=settings, workers=1)
    assert result.failed == {}
    return result.report


@pytest.fixture(scope="module", params=KINDS)
def report(request, tmp_path_factory):
    made = make(request.param, tmp_path_factory.mktemp(request.param), request)
    return Path(shutil.copy(made, tmp_path_factory.mktemp("mailed"))), made.parent


@pytest.fixture
def page(browser, report):
    page, events = browser.new_page(viewport={"width": 1280, "height": 800}, offline=True), []
    page.on("request", lambda request: request.url.startswith("data:") or events.append(request.url))
    for kind in ("pageerror", "dialog"):
        page.on(kind, lambda event: events.append(event))
    page.goto(report[0].as_uri())
    yield page
    page.close()
    assert events == [report[0].as_uri()]


def unfold(page):
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")


def content(uri):
    return base64.b64decode(uri.partition(",")[2])


def test_the_report(page, report):
    """One test for each report, so that its study is run in one process only."""
    check_the_first_screen(page)
    check_links(page, report[1])
    check_the_pdf(page)
    unfold(page)
    for medium, width in WIDTHS.items():
        page.emulate_media(media="print" if medium == "print" else "screen")
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(CLIPPED) == [], medium
        least = 7 * 96 / 72 if medium == "print" else 11  # pixels: 7 points on paper
        assert page.evaluate(SMALLEST) >= least, medium
        assert smallest_label(page) >= least, medium
    check_dark_mode(page)


def check_the_first_screen(page):
    first = page.locator(".answer").first
    assert (
        first.locator(".verdict").bounding_box()["y"] < 400 and first.locator("img").bounding_box()["y"] < 400
    )
    points = first.locator(".points").bounding_box()
    assert points["y"] + points["height"] <= 800
    for answer in page.locator(".answer").all():
        assert {"Control", "Without a model"} <= set(answer.locator("dt").all_inner_texts())
        assert answer.locator("img").count() == 1 and answer.locator("a.seeds").count() > 2
    assert page.evaluate("document.documentElement.scrollHeight") < 6000
    assert page.locator("img").count() <= 14
    headings = page.evaluate(
        "[...document.querySelectorAll('thead tr')].map(r => [...r.cells].map(c => c.textContent))"
    )
    assert all(len(set(row)) == len(row) for row in headings)


def check_links(page, folder):
    ids = page.evaluate("[...document.querySelectorAll('[id]')].map(each => each.id)")
    assert len(ids) == len(set(ids))
    for target, name in page.evaluate("[...document.links].map(a => [a.getAttribute('href'), a.download])"):
        if target.startswith("#"):
            assert target[1:] in ids
        else:
            (path,) = folder.glob(f"[ftm]*/{name}")
            assert content(target) == path.read_bytes()
    for figure in page.locator("figure").all():
        assert figure.locator("a").all_text_contents() == ["PDF", "SVG", "CSV"]
    for word, place in page.evaluate("[...document.querySelectorAll('a.term')].map(a => [a.title, a.hash])"):
        assert word in page.locator(place).text_content()

    # The score of a baseline, which is one mean, leads to the values that it is the mean of.
    number = page.locator("dt:text('Without a model') + dd a.seeds").first
    said, target = number.inner_text(), page.locator(number.get_attribute("href"))
    assert not target.is_visible()
    number.click()
    target.wait_for()
    values = [float(value) for value in re.findall(r"seed \d+: (\S+)", target.inner_text())]
    assert len(values) == 2
    assert sum(values) / 2 == pytest.approx(float(said.rstrip("%")) / (100 if "%" in said else 1), abs=0.0051)
    with page.expect_download() as saving:
        page.locator("figure a").first.click()
    assert len(PdfReader(saving.value.path()).pages) == 1


def check_the_pdf(page):
    """Folded or not, every cell of every table is printed."""
    pages = PdfReader(io.BytesIO(page.pdf(format="A4"))).pages
    printed = "".join("".join(each.extract_text() for each in pages).split())
    cells = page.evaluate("[...document.querySelectorAll('td.number')].map(each => each.textContent)")
    assert len(cells) > 50 and [cell for cell in cells if "".join(cell.split()) not in printed] == []
    assert "Wetrained" in printed


def smallest_label(page):
    """In pixels. In an SVG from matplotlib, the scale of a text is its size in points over 100."""
    sizes = []
    for uri, shown in page.evaluate("[...document.images].map(each => [each.src, each.clientWidth])"):
        svg = content(uri).decode()
        points = min(100 * float(scale) for scale in re.findall(r"scale\(([\d.]+) -\1\)", svg))
        sizes.append(points * shown / float(re.search(r'width="([\d.]+)pt"', svg)[1]))
    return min(sizes)


def check_dark_mode(page):
    for scheme, dark in (("light", False), ("dark", True)):
        page.emulate_media(media="screen", color_scheme=scheme)
        for part in (".points", "img"):
            picture = Image.open(io.BytesIO(page.locator(part).first.screenshot())).convert("L")
            assert (ImageStat.Stat(picture).median[0] < 60) == dark and picture.getextrema()[1] > 200
