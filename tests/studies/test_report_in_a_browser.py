"""Each kind of report in Chromium: at a desk, on a phone and on paper, opened far from its folder."""

import base64
import io
import math
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image, ImageStat
from pypdf import PdfReader

from formsense.studies import run_study, write_report
from formsense.studies.folder.outcomes import result_path
from formsense.studies.folder.study_json import add_plans, read_plans
from formsense.studies.planning.plans import make_plans

KINDS = ["logic", "attitude", "custom", "sweep", "outputs"]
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
# Every name, such as depth=2, that starts on one line and ends on another.
BROKEN = """() => {
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  const range = new Range(), found = [];
  for (let node; node = walker.nextNode();) {
    if (!node.parentElement.checkVisibility() || node.parentElement.closest("code, script")) continue;
    for (const name of node.data.matchAll(/\\S*(?:\\w[_=]|medium-|c-light)\\S*/g)) {
      range.setStart(node, name.index);
      range.setEnd(node, name.index + name[0].length);
      if (name[0].length <= 28 && range.getClientRects().length > 1) found.push(name[0]);
    }
  }
  return found;
}"""
SMALLEST = """() => Math.min(...[...document.querySelectorAll("body *")]
  .filter(e => e.checkVisibility()).flatMap(
  e => [null, "::before"].map(part => parseFloat(getComputedStyle(e, part).fontSize))))"""


def lists(rng, longest=3):
    while True:
        order = rng.choice(["same", "<i>back</i>"])
        words = rng.choice(["a", "b", "<img/src=x/onerror=alert(1)>"], rng.integers(1, longest + 1)).tolist()
        target = " ".join(words if order == "same" else words[::-1])
        row = {"source": " ".join([order, *words]), "target": target, "groups": [f"order={order}"]}
        yield row | {"rivals": {"copy": " ".join(words)}}


OUTPUTS = {
    "question": "Is a list harder to say backwards?",
    "seeds": 2,
    "corpus": {"generator": lists, "train_size": 300, "validation_size": 40, "test_size": 60},
    "tests": {"long": {"arguments": {"longest": 8}, "size": 60}},
    "training": {"model": ["medium-lstm", "medium-gru"], "layers": 1, "max_steps": 40},
    "contrast": {
        "name": "order",
        "metric": "loss",
        "summary": "area",
        "a": {"group": "order=same"},
        "b": {"group": "order=<i>back</i>"},
    },
}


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
    if kind == "outputs":
        return run_study(OUTPUTS, out, workers=1).report
    settings = {"seeds": 2, "training.max_steps": 20, "training.eval_every": 10}
    if kind == "attitude":
        settings |= {"corpus.size": 1800, "measure.dropout_passes": 2, "measure.dropout_rows": 60}
        settings |= {"corpus.task": ["production", "comprehension"], "corpus.names": "c-light_t-heavy"}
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
    check_the_terms(page)
    check_colours(page)
    if page.locator(".items").count():
        check_the_items(page, report[1])
    check_the_pdf(page)
    unfold(page)
    for medium, width in WIDTHS.items():
        page.emulate_media(media="print" if medium == "print" else "screen")
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(CLIPPED) == [], medium
        assert medium != "phone" or page.evaluate(BROKEN) == []
        least = 7 * 96 / 72 if medium == "print" else 11  # pixels: 7 points on paper
        assert page.evaluate(SMALLEST) >= least, medium
        assert smallest_label(page) >= least, medium
    check_dark_mode(page)


def check_the_first_screen(page):
    answers = page.locator(".answer")
    if page.locator(".items").count():  # a user's own study
        assert page.title() == page.locator("h1").text_content() in (LONG, OUTPUTS["question"])
        asked = " ".join(page.locator(".short a").all_inner_texts())
        assert re.fullmatch(
            r"Did the models learn .* Contrast .* where they failed\? Could something simpler .*", asked
        )
        short = page.locator(".short").bounding_box()
        assert short["y"] + short["height"] <= 800
        answers = answers.filter(has=page.locator("h3", has_text=re.compile("^(Contrast|Could)")))
    else:
        first = answers.first
        assert (
            first.locator(".verdict").bounding_box()["y"] < 400
            and first.locator("img").bounding_box()["y"] < 400
        )
        points = first.locator(".points").bounding_box()
        assert points["y"] + points["height"] <= 800
        assert "The paper" in answers.last.locator("dt").all_inner_texts()
    for answer in answers.all():
        assert {"Control", "Without a model"} <= set(answer.locator("dt").all_inner_texts())
        assert answer.locator("img").count() == 1 and answer.locator("a.seeds").count() > 2
    assert page.evaluate("document.documentElement.scrollHeight") < 8000
    assert page.locator("img").count() <= 18
    # Two seeds can test nothing, and more loss is never called a score.
    said = " ".join(page.locator(".asked").all_inner_texts())
    assert not re.search(r"The gap is[^.]*\.\d+ \(95%|scores (lower|higher) on order", said)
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
        elif not name:
            assert (folder / target).is_file()
        else:
            (path,) = folder.glob(f"[ftm]*/{name}")
            assert content(target) == path.read_bytes()
    for figure in page.locator("figure").all():
        assert figure.locator("a").all_text_contents() == ["PDF", "SVG", "CSV"]
    for word, place in page.evaluate("[...document.querySelectorAll('a.term')].map(a => [a.title, a.hash])"):
        assert page.locator(f"{place} dd").text_content() == word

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


def check_the_terms(page):
    text = page.locator("body").text_content()
    defined = page.locator(".terms dt").all_text_contents()
    assert all(f"{term}:" in defined for term in ("c-light", "t-heavy", "90% interval") if term in text)


def check_colours(page):
    """In an SVG from matplotlib, an entry of the legend is its mark and then its label, as a comment."""
    seen = {}
    for uri in page.evaluate("[...document.images].map(each => each.src)"):
        legend = content(uri).decode().partition('id="legend_1"')[2]
        for colour, label in re.findall(
            r"(?:stroke|fill): (#(?!fff)\w{6})(?:(?!<!--).)*<!-- (.*?)(?: \(n = \d+\))? -->",
            legend,
            re.DOTALL,
        ):
            assert seen.setdefault(label, colour) == colour, label
    assert seen


def check_the_items(page, folder):
    box = page.locator(".items")
    shown = box.locator("li:visible")
    table = pd.read_csv(folder / box.locator("a.full").get_attribute("href"), keep_default_na=False)
    assert shown.count() == 6
    box.locator("button").click()
    assert 6 < shown.count() <= 24
    if "output" not in table:
        group = box.locator("[name=groups] option").last.get_attribute("value")
        box.locator("[name=groups]").select_option(group)
        assert all(group in each for each in shown.locator("p").all_inner_texts())
        first = shown.first
        seed = int(re.search(r"seed (\d)", first.inner_text())[1])
        text = " ".join(first.locator(".shaded i").all_inner_texts()[:-1])
        bits = [float(each.get_attribute("title").split()[0]) for each in first.locator(".shaded span").all()]
        loss = table[(table["target"] == text) & (table["seed"] == seed)]["loss"].iloc[0]
        assert sum(bits) / len(bits) * math.log(2) == pytest.approx(loss, abs=0.04)
        return
    chosen = {"test": "long", "groups": "order=<i>back</i>", "condition": "medium-gru", "outcome": "wrong"}
    for name, value in chosen.items():
        box.locator(f"[name={name}]").select_option(value)
    wrong = table.query("test == 'long' and condition == 'medium-gru' and not correct")
    assert shown.count()
    for item in shown.all():
        source, target, output = (each.strip() for each in item.locator(".line > span").all_inner_texts())
        output = output.replace("(nothing)", "")
        assert source.startswith("<i>back</i>") and item.locator("mark").count()
        assert [source, target, output] in wrong[["source", "target", "output"]].to_numpy().tolist()
    box.locator("[name=outcome]").select_option("right")
    assert not shown.locator("mark").count()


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
