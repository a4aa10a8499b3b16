"""Notebook 7, as a student fills it in and exports it."""

import re
from pathlib import Path

import docx
import nbformat
import pytest

from bplab.cli import main
from bplab.exercises import seed_of

SMALL_SETTINGS = """
melon_settings["epochs"], moon_settings["epochs"] = 50, 100
compared = {"rate": [0.01, 0.1]}
print("seed", seed)
"""


@pytest.mark.notebook
def test_template_exports_the_students_own_report(tmp_path, capsys):
    assert main(["start", str(tmp_path), "--language", "zh"]) == 0
    path = tmp_path / "7-lab-report.ipynb"
    notebook = nbformat.read(path, 4)
    code_cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert code_cells[0].source.startswith('student_id = ""') and not any(cell.outputs for cell in code_cells)
    code_cells[0].source = 'student_id, student_name = "2024001", "学生甲"\ncourse_name = "机器学习"'
    next(cell for cell in code_cells if cell.source.startswith("melon_settings")).source += SMALL_SETTINGS
    answers = [cell for cell in notebook.cells if "answer" in cell.metadata.get("tags", [])]
    for cell in answers[:-1]:
        cell.source = "**结论：**步长太大。"
    notebook.cells.insert(-2, nbformat.v4.new_code_cell("my_result = 6 * 7"))
    nbformat.write(notebook, path)
    capsys.readouterr()

    assert main(["report", str(path), "--out", str(tmp_path / "report.docx")]) == 0
    notes = [line for line in capsys.readouterr().out.splitlines() if line.startswith("提示")]
    assert notes == ["提示：7-lab-report.ipynb: “实验总结”一节还没有作答。"]
    document = docx.Document(tmp_path / "report.docx")
    text = "\n".join(paragraph.text for paragraph in document.paragraphs)
    assert text.startswith("BP 算法实验报告\n课程：机器学习\n姓名：学生甲\n学号：2024001\n")
    assert f"seed {seed_of('2024001')}" in text and text.count("结论：步长太大。") == len(answers) - 1
    assert not any(instruction in text for instruction in ("在此作答", "填写说明", "Fill in student_id"))
    assert [cell.text for cell in document.tables[-1].rows[0].cells] == ["学习率", "100"]
    assert len(document.inline_shapes) == 4
    settings = [[cell.text for cell in row.cells] for row in document.tables[0].rows]
    assert ["初始权值与阈值", "−0.5 到 0.5 的均匀分布", "−1 到 1 的均匀分布"] in settings
    assert "None" not in str(settings)
    body, appendix = text.rsplit("附录：程序代码", 1)
    assert "import pandas" in appendix and "import pandas" not in body
    assert "my_result = 6 * 7" in body and "show_export_button" not in text


@pytest.mark.notebook
def test_filled_template_of_version_1_exports_whole(tmp_path, capsys):
    path = tmp_path / "7-lab-report.ipynb"
    path.write_bytes((Path(__file__).parents[1] / "fixtures" / "filled-report-1.ipynb.json").read_bytes())
    assert main(["report", str(path), "--out", str(tmp_path / "report.docx"), "--language", "zh"]) == 0
    assert "提示" not in capsys.readouterr().out
    document = docx.Document(tmp_path / "report.docx")
    text = "\n".join(paragraph.text for paragraph in document.paragraphs)
    assert re.findall(r"回答(\d)：步长太大。", text) == list("123456789")
    assert (len(document.inline_shapes), len(document.tables)) == (4, 5)
    assert "学号：2024001" in text and text.index("回答9") < text.index("import pandas")
