"""Lab reports as submissions."""

import random
import re
from pathlib import Path

import pypandoc
import pytest
import typst
from noto_cjk_sans_otc import FONT_PATH
from students import create_cell, save_notebook
from teacher_actions import create_report, grade, read_page, select_cells, submit, type_cells, write_roster

from bplab.grading.rendering import render_document

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("course_directory")]
WORDS = ["the", "error", "falls", "rises", "slowly", "because", "weights", "small", "large", "rate", "seed"]


def write_prose(seed):
    return lambda index: " ".join(random.Random(f"{seed} {index}").choices(WORDS, k=40))


@pytest.mark.parametrize("template_index", range(4), ids=["en", "zh", "template 1 en", "template 1 zh"])
def test_grade_reads_a_report_without_running_it(template_index):
    notebook = create_report("1002", "学生乙", lambda index: "My text." if index else None, template_index)
    notebook["cells"].append(create_cell("while True: pass"))
    row = grade(save_notebook(notebook, Path("report.ipynb")), *write_roster())[1]
    aim = "实验目的" if template_index % 2 else "Aim"
    assert (
        row["notes"]
        == f"unanswered or missing in the report: {aim}; report: to be marked; no exercise notebook"
    )


@pytest.mark.parametrize("suffix", ["docx", "pdf"])
def test_grade_reads_and_shows_an_exported_report(suffix):
    cells = create_report("", "", lambda index: "我的分析，$\\eta$ 太大。" if index < 8 else None, 3)["cells"]
    kept = [
        cell
        for cell in cells
        if cell["cell_type"] == "markdown" and "instruction" not in cell["metadata"]["tags"]
    ]
    markdown = "\n\n".join(
        ["姓名：学生乙", "学号：1002", *(cell["source"] for cell in kept), "## 附录：程序代码"]
    )
    markdown = re.sub(r"(?m)^\*[^*]+\*$", "", markdown)  # the placeholder
    path = Path(f"report.{suffix}")
    if suffix == "docx":
        pypandoc.convert_text(markdown, "docx", "markdown", outputfile=path)
    else:
        source = pypandoc.convert_text(markdown, "typst", "markdown").encode()
        typst.compile(source, output=path, font_paths=[str(Path(FONT_PATH).parent)], ignore_system_fonts=True)
    row = grade(path, *write_roster())[1]
    assert row["notes"].startswith("unanswered or missing in the report: 实验总结; report: to be marked")
    html = render_document(path.name, {path.name: path.read_bytes})
    assert ("我的分析" if suffix == "docx" else "data:image/jpeg") in html


def test_grade_flags_ten_identical_reports_but_not_the_template():
    for number in range(12):
        notebook = create_report(1001 + number, "", write_prose(max(number, 9)))
        save_notebook(notebook, Path(f"class/{number:02}.ipynb"))
    assert ["similar to" in row["notes"] for row in grade("class")] == [True] * 10 + [False] * 2


def test_overall_weighs_the_report_and_remembers_the_weight():
    submit("class/a.ipynb", "1001", "学生甲")
    submit("class/b.ipynb", "1002", "学生乙")
    assert select_cells(grade("class", *write_roster()), "overall") == [("",)] * 3
    save_notebook(create_report("1001", "学生甲", write_prose(1)), Path("late/report.ipynb"))
    assert select_cells(grade("late", "--update"), "overall") == [("",), ("40",), ("",)]
    type_cells({"report": "90"})
    assert grade("--update")[0]["overall"] == "85"
    grade("--update", "--report-weight", "0.3")
    assert select_cells(grade("--update"), "total", "report", "overall")[0] == ("80", "90", "83")
    assert "Lab report: 90 of 100" in read_page("grades-feedback/1001-学生甲.html")
