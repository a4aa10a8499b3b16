"""The report of notebook 1 and a student's notebook, read in Chromium with every request blocked."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from nbformat.v4 import new_markdown_cell
from report_builders import save_notebook

from bplab.utils.files import NOTEBOOKS
from bplab.utils.notebooks import read_notebook

AUTHOR = "<b>x</b> $x$ 学生甲"
PAPER_WIDTH, PAPER_HEIGHT = 650, 970  # pixels of A4, inside the margins
DERIVATION = NOTEBOOKS / "1-derivation.ipynb"
SOURCES = [cell["source"] for cell in read_notebook(DERIVATION)["cells"]]
LONG_FORMULA = "$" + " + ".join(f"w_{{{index}}} x_{{{index}}}" for index in range(20)) + "$"


@pytest.fixture(scope="module")
def report_path(tmp_path_factory):
    directory = tmp_path_factory.mktemp("report")
    prose = f"# Mine\n[Back](1-derivation.ipynb). The sum {LONG_FORMULA} is long.\n\n- So is {LONG_FORMULA}"
    notebooks = [DERIVATION, save_notebook(directory / "mine.ipynb", new_markdown_cell(prose))]
    command = [sys.executable, "-m", "bplab", "report", *notebooks, "--author", AUTHOR]
    subprocess.run(command, cwd=directory, check=True)
    assert sorted(file.name for file in directory.iterdir()) == ["mine.ipynb", "report.html"]
    return directory / "report.html"


@pytest.fixture(scope="module")
def loaded_page(browser, report_path):
    """The page once it is typeset, and a list of its requests and errors."""
    page, errors, url = browser.new_page(), [], report_path.as_uri()
    page.route(lambda other: other != url, lambda route: route.abort())
    page.on("request", lambda request: request.url == url or errors.append(request.url))
    page.on("console", lambda message: message.type in ("error", "warning") and errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.goto(url, timeout=120_000)
    page.evaluate("MathJax.startup.promise")
    yield page, errors
    page.close()


@pytest.fixture
def page(loaded_page):
    page, errors = loaded_page
    page.emulate_media(media="screen")
    page.set_viewport_size({"width": 1366, "height": 768})
    yield page
    assert errors == []


def evaluate_all(page, selector, script):
    return page.eval_on_selector_all(selector, f"all => all.map(it => {script})")


def test_report_is_small_and_private(report_path):
    html = report_path.read_text(encoding="utf-8")
    assert report_path.stat().st_size < 5_000_000 and "ipykernel_" not in html
    for directory in (NOTEBOOKS.parent, sys.prefix, report_path.parent):
        assert str(Path(directory)) not in html


def test_formulas_are_typeset_with_their_numbers(page):
    assert set(evaluate_all(page, ".math", "it.querySelectorAll('mjx-container > svg').length")) == {1}
    assert not page.locator("[data-mml-node=merror], .math [fill=red]").count()
    tags = re.findall(r"\\tag\{(.*?)\}", "".join(SOURCES))
    drawn = evaluate_all(
        page,
        "svg[data-labels] [data-mml-node=mtd]",
        "[...it.querySelectorAll('use')].map(c => String.fromCodePoint(parseInt(c.dataset.c, 16))).join('')",
    )
    assert "5.13" in tags and drawn == [f"({tag})" for tag in tags]


def test_text_has_no_leftover_markup(page):
    text = page.inner_text("main")
    assert not re.findall(r"\ufffd|\\[a-z]{2,}|\\[(\[]|\$|it/s|%\||Widget|Box\(| at 0x|\*\*\w+\.\*\*", text)
    assert page.locator("header dd").first.inner_text() == AUTHOR


def test_figures_have_captions_and_alt_text(page):
    assert all(evaluate_all(page, "img", "it.naturalWidth > 100 && it.alt.length > 8"))
    labels = evaluate_all(
        page, "figure[data-kind=figure] > figcaption > strong:first-child", "it.textContent"
    )
    assert labels == [f"Figure {index + 1}." for index in range(len(labels))]
    assert len(labels) >= sum(source.startswith("**Figure.**") for source in SOURCES) > 0
    assert not page.get_by_text("Figure.", exact=True).count()


def test_links_have_targets(page):
    assert all(evaluate_all(page, "a:not([href^=http])", "!!document.getElementById(it.hash.slice(1))"))
    assert page.locator("main a[href^='#']").count() > 0


def test_code_opens_on_click(page):
    cell = page.locator("details.code").first
    assert not cell.locator("pre").is_visible()
    cell.locator("summary").click()
    assert "import" in cell.locator("pre").inner_text()
    cell.locator("summary").click()


def test_explorer_is_live_on_screen_and_an_image_on_paper(page):
    explorer = page.locator(".bplab-explorer")
    assert explorer.locator("canvas").first.is_visible() and not explorer.locator("img").is_visible()
    page.emulate_media(media="print")
    assert explorer.locator("img").is_visible() and not explorer.locator("canvas").first.is_visible()


def test_phone_does_not_scroll_sideways(page):
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_print_cuts_nothing_off(page):
    page.emulate_media(media="print")
    page.set_viewport_size({"width": PAPER_WIDTH, "height": PAPER_HEIGHT})
    assert page.evaluate("document.documentElement.scrollWidth") == PAPER_WIDTH
    assert max(evaluate_all(page, ".display, .wide, pre, .math", "it.scrollWidth - it.clientWidth")) <= 1
    assert max(evaluate_all(page, "figure[data-kind=figure], .display", "it.offsetHeight")) < PAPER_HEIGHT
