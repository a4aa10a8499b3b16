"""`bplab mark` in JupyterLab, on a class of 120."""

import base64
import io
import shutil
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect
from students import save_notebook
from teacher_actions import create_report, read_page, read_rows, select_cells, submit, write_roster

from bplab.cli import main
from bplab.grading.autograder.marking import AutogradeResult
from bplab.grading.autograder.process import Limits
from bplab.grading.reports import find_identity
from bplab.grading.rubric import Rubric

MARKUP = """<img src="http://127.0.0.1:9/a.png" onerror="window.ran = 1"> [link](http://127.0.0.1:9/)

<div class="marks" data-action="mark" data-value="7">
<script>window.ran = 1</script><button>press</button></div>"""


class IdentityAutograder:
    """Reads the id and runs nothing, since 120 real runs take a minute."""

    limits = Limits(10, 1000)
    confinement_levels = frozenset()

    def __init__(self):
        self.rubric = Rubric()

    def mark_notebook(self, notebook, path, files, student_id):
        own_id, name = find_identity("\n".join(cell["source"] for cell in notebook["cells"]))
        result = AutogradeResult(own_id or student_id, name, True, {"1-slope": 0})
        result.reported_values = {"my_epochs": f"(31, {own_id})"}
        result.review_reasons = {"1-slope": "no torch"} if own_id == "1002" else {}
        return result


@pytest.fixture(scope="module")
def graded_class(tmp_path_factory):
    directory = tmp_path_factory.mktemp("course")
    Image.new("RGB", (40, 40)).save(photo := io.BytesIO(), "PNG")
    image = f"![](data:image/png;base64,{base64.b64encode(photo.getvalue()).decode()})"
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.chdir(directory)
        monkeypatch.setenv("JUPYTER_SERVER_URL", "running")
        autograder = IdentityAutograder()
        monkeypatch.setattr("bplab.grading.pipeline.Autograder", lambda *_: autograder)
        for number in range(1001, 1121):
            prose = rf"Answer {number}: $\frac{{1}}{{2}}$ {image} {MARKUP}"
            submit(f"class/{number - 1000}.ipynb", "" if number == 1120 else str(number), "", prose)
        save_notebook(create_report("1001", "", lambda index: "My report."), Path("class/report.ipynb"))
        roster = write_roster("学号\n" + "\n".join(map(str, range(1001, 1121))))
        assert main(["grade", "class", *roster]) == main(["mark", "grades.csv"]) == 0
    return directory


@pytest.fixture
def page(lab, graded_class, monkeypatch):
    shutil.copytree(graded_class, lab.directory, dirs_exist_ok=True, ignore=shutil.ignore_patterns("class"))
    monkeypatch.chdir(lab.directory)
    page = lab.open_notebook("grades-marking.ipynb")
    lab.run_cell(page, 0)
    return page


def test_marking_view_marks_a_class(page):
    """One test, since each would wait seconds for the kernel's imports."""
    answer, mark = page.locator(".answer-pane"), page.locator("input.mark")
    expect(answer).to_contain_text("Answer 1001")
    assert answer.locator("mfrac").count() == answer.locator("img").count() == 1
    assert page.locator(".formulas math").count() == 2
    url = page.url
    answer.get_by_text("link").click()
    answer.get_by_text("press").click()
    assert page.url == url and page.evaluate("window.ran") is None and mark.input_value() == ""

    page.keyboard.type("1323cSee 5.15\nn2")  # criteria 1 and 2, a comment, then criterion 2 for the next
    expect(answer).to_contain_text("Answer 1002")
    expect(mark).to_have_value("2")
    page.locator(".comments button").click()
    page.locator(".editor summary").click()
    page.locator('.editor [data-argument="points"]').nth(1).fill("2.5")
    page.keyboard.press("Enter")
    expect(mark).to_have_value("2.5")

    page.get_by_role("button", name="Exercise 10(b)").click()
    expect(page.locator(".facts")).to_contain_text("my_epochs = (31, 1002)")
    page.get_by_role("button", name="Lab report").click()
    expect(answer).to_contain_text("My report.")
    page.keyboard.press("1")
    page.locator(".criteria input").nth(3).fill("30")
    page.keyboard.press("Enter")
    expect(mark).to_have_value("55")

    page.get_by_role("button", name="Decisions").click()
    page.locator("input.id").fill("1120")
    page.get_by_role("button", name="Assign").click()
    expect(page.locator("input.id")).to_have_count(0)
    page.locator(".decisions").get_by_role("button", name="Exercise 1").click()
    expect(page.locator(".facts")).to_contain_text("to be reviewed (no torch)")
    page.keyboard.press("1")
    page.get_by_role("button", name="Update the sheet").click()
    expect(page.locator(".bplab-marking").get_by_role("status")).to_contain_text("up to date")

    rows = read_rows()
    assert select_cells(rows[:2], "1-slope", "10a-derivation", "report") == [
        ("0", "3.5", "55"),
        ("6", "2.5", ""),
    ]
    assert rows[-1]["file"] == "120.ipynb" and len(rows) == 120
    assert "See 5.15" in read_page("grades-feedback/1002.html")
    assert "30 / 35" in read_page("grades-feedback/1001.html")
