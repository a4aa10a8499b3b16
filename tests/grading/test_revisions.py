"""The sheet as an export: nothing that the teacher typed is lost or moved to another student."""

import shutil
import subprocess
from pathlib import Path

import openpyxl
import pytest
from students import edit_source, save_notebook
from teacher_actions import (
    KEY,
    assert_rejected,
    grade,
    read_page,
    read_rows,
    select_cells,
    submit,
    type_cells,
    write_roster,
    write_rows,
)

from bplab.cli import main

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("course_directory")]


def test_sheet_keeps_roster_columns_and_order_and_leaves_absentees_blank():
    submit("class/a.ipynb", "1003", "学生丙")
    write_rows(grade("class", *write_roster())[::-1])
    rows = grade("--update")
    assert list(rows[0])[:6] == ["学号", "姓名", "班级", "file", "student_id", "name"]
    assert select_cells(rows, "学号", "班级", "total") == [
        ("1001", "一班", ""),
        ("1002", "二班", ""),
        ("1003", "一班", "80"),
    ]


def test_update_reads_gbk_semicolons_sorted_rows_and_added_cells():
    submit("class/a.ipynb", "007", "学生甲")
    submit("class/b.ipynb", "008", "学生乙")
    first, second = grade("class")
    first |= {
        "student_id": "7",
        "1-slope": "2",
        "10a-derivation": "6,5",
        "comment": "好，再想想",
        "late": "-1",
    }
    write_rows([second | {"late": ""}, first, {"name": "旁听", "10b-discussion": "4"}], "gbk", ";")
    rows = grade("--update")
    assert select_cells(rows, "student_id", "total", "late") == [
        ("\t007", "82.5", "-1"),
        ("\t008", "80", ""),
        ("", "4", ""),
    ]
    page = read_page("grades-feedback/007-学生甲.html")
    assert "82.5 of 100" in page and "好，再想想" in page and "The automatic mark is 6" in page


def test_update_keeps_typed_total_of_an_added_row():
    submit("class/a.ipynb", "1001", "学生甲")
    write_rows([*grade("class"), {"student_id": "1002", "total": "85"}])
    assert select_cells(grade("class", "--update"), "total") == [("80",), ("85",)]


def test_update_gives_a_cleared_cell_back_to_the_grader():
    submit("class/a.ipynb", "1001", "学生甲")
    grade("class")
    type_cells({"1-slope": "1"})
    assert grade("--update")[0]["total"] == "75"
    type_cells({"1-slope": ""})
    assert grade("--update")[0]["total"] == "80"


def test_update_takes_only_the_edits_of_a_stale_copy():
    submit("class/a.ipynb", "1001", "学生甲", slope="")
    [stale_row] = grade("class")
    submit("late/a.ipynb", "1001", "学生甲", "A better derivation.")
    submit("late/b.ipynb", "1002", "学生乙")
    grade("late", "--update")
    write_rows([stale_row | {"10a-derivation": "5"}])
    rows = grade("--update")
    assert select_cells(rows, "student_id", "1-slope", "10a-derivation") == [
        ("1001", "6", "5"),
        ("1002", "6", ""),
    ]
    assert "10a-derivation: the answer changed after you marked it" in rows[0]["notes"]


@pytest.mark.parametrize(("encoding", "typed"), [("gbk", "很好"), ("cp1252", "Très bien, Müller")])
def test_update_ignores_characters_that_the_encoding_lost(encoding, typed):
    submit(
        "class/a.ipynb",
        "1001",
        "学生甲",
        mean_error="def mean_error(y_hat, y):\n    raise ValueError('½ 错')",
    )
    [row, *others] = grade("class", *write_roster())
    write_rows([row | {"comment": "η½ 太大", "notes": row["notes"] + "; 迟交 ½"}, *others])
    before = grade("--update")
    type_cells({"comment": typed}, index=1, encoding=encoding)
    rows = grade("--update")
    assert rows[0] | {KEY: ""} == before[0] | {KEY: ""}
    assert rows[1]["comment"] == typed


@pytest.mark.parametrize(
    ("edit_rows", "words"),
    [
        (lambda a, b: [{key.replace("derivation", "(7)"): value for key, value in a.items()}], "10a-(7)"),
        (lambda a, b: [a | {"10a-derivation": "65"}], "Row 2 of grades.csv: 10a-derivation cannot be '65'"),
        (lambda a, b: [a, a | {"student_id": "1003"}], "another row's"),
        (lambda a, b: [a | {KEY: b[KEY]}, b | {KEY: a[KEY]}], "another row's"),
        (lambda a, b: [{key: value for key, value in a.items() if key != KEY}], "restore that column"),
        (
            lambda a, b: [a | {"comment": "x"}, b | {"student_id": "1001", "comment": "y"}],
            "differ in comment",
        ),
    ],
)
def test_update_rejects_ambiguous_edit_and_writes_nothing(edit_rows, words, capsys):
    Path("class").mkdir()
    for student_id in ("1001", "1002"):
        Path(f"class/{student_id}.ipynb").touch()
    write_rows(edit_rows(*grade("class", *write_roster())[:2]))
    assert_rejected(capsys, words, "--update")


@pytest.mark.parametrize("name", ["~$grades.csv", ".~lock.grades.csv#"])
def test_grade_notices_an_open_sheet_before_it_reads_submissions(name, capsys):
    Path(name).touch()
    assert_rejected(capsys, "is open in another program", "absent-directory", "--update")


def test_grade_replaces_a_gradebook_only_with_force(capsys):
    submit("class/a.ipynb", "1001", "学生甲")
    grade("class")
    type_cells({"comment": "good"})
    grade("--update")
    Path("grades.csv").unlink()
    assert_rejected(capsys, "--update", "class")
    assert grade("--update")[0]["comment"] == "good"
    assert grade("class", "--force")[0]["comment"] == ""


def test_grade_keeps_an_unrelated_file_with_an_output_name(capsys):
    submit("class/a.ipynb", "1001", "学生甲")
    Path("grades-summary.html").write_text("my own notes", encoding="utf-8")
    assert_rejected(capsys, "grades-summary.html", "class", "--force")


def test_update_remembers_exercises_and_needs_no_files():
    source = edit_source({})
    next(c for c in source["cells"] if c["metadata"].get("nbgrader", {}).get("points"))["metadata"][
        "nbgrader"
    ]["points"] = 16
    save_notebook(source, Path("mine.ipynb"))
    submit("class/a.ipynb", "1001", "学生甲")
    assert grade("class", "--exercises", "mine.ipynb")[0]["total"] == "90"
    shutil.rmtree("class")
    Path("mine.ipynb").unlink()
    type_cells({"10a-derivation": "7"})
    assert grade("--update")[0]["total"] == "97"
    assert "97 of 110" in read_page("grades-feedback/1001-学生甲.html")


def test_workbook_keeps_names_as_text_and_the_teachers_formulas_and_worksheets():
    submit("class/a.ipynb", "012345678901234567", "=1+1<script>")
    submit("class/b.ipynb", "1002", "{=1+1}")
    assert select_cells(grade("class"), "student_id", "name")[0] == ("\t012345678901234567", "'=1+1<script>")
    type_cells({"comment": "from the CSV"})
    assert main(["grade", "--update", "--out", "grades.xlsx"]) == 0
    workbook = openpyxl.load_workbook("grades.xlsx")
    workbook.active["W1"] = "scaled"
    workbook.active["W2"] = "=Q2*0.8"
    workbook.create_sheet("mine")["A1"] = "kept"
    workbook.save("grades.xlsx")
    assert main(["grade", "--update", "--out", "grades.xlsx", *write_roster()]) == 0
    workbook = openpyxl.load_workbook("grades.xlsx")
    sheet = workbook.active  # the first student is not on the roster, so is now last
    assert [sheet[name].value for name in ("B5", "Q5", "U5", "W5")] == [
        "012345678901234567",
        80,
        "from the CSV",
        "=Q5*0.8",
    ]
    assert (sheet["C5"].data_type, workbook["mine"]["A1"].value) == ("s", "kept")
    assert "<script>" not in "".join(map(read_page, Path().rglob("*.html")))


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_sheet_survives_a_libreoffice_round_trip(tmp_path):
    def convert(path, target):
        profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
        subprocess.run(
            ["soffice", profile, "--headless", "--convert-to", target, "--outdir", "saved", path], check=True
        )

    submit("class/a.ipynb", "007", "学生甲")
    grade("class", *write_roster("学号,姓名\n007,学生甲\n012345678901234567,学生乙\n"))
    type_cells({"10a-derivation": "6.5", "comment": "=好，“½”"})
    before = [row | {KEY: ""} for row in grade("--update")]
    assert main(["grade", "--update", "--out", "grades.xlsx"]) == 0
    convert("grades.xlsx", "xlsx")
    convert("grades.xlsx", "csv:Text - txt - csv (StarCalc):59,34,85")  # semicolons, in GBK
    for path in Path("saved").iterdir():
        path.replace(path.name)
    assert "学生甲".encode("gbk") in Path("grades.csv").read_bytes()
    grade("--update")
    assert [row | {KEY: ""} for row in read_rows()] == before
