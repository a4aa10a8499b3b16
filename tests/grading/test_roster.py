"""The roster: how it is read, and what it adds to the grade sheet."""

import json
import zipfile

import openpyxl
import pytest
from students import RIGHT, answer_handout, run_grade, save_notebook

from bplab.grading.roster import read_roster


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (
            "2027 年春季点名册\n\n序号,学 号,姓名,班级\n1,007,学生甲,1\n2,１００２,学生乙,1\n,教师签名：,,\n",
            "gbk",
        ),
        ("ID;Name;Student No.\n1;学生甲;007\n2;学生乙;1002\n", "utf-8-sig"),
        ("学号\t姓名\t学号\t姓名\n007\t学生甲\t1002\t学生乙\n", "utf-16"),
    ],
)
def test_read_roster_finds_ids_and_names(text, encoding, tmp_path):
    (tmp_path / "roster.csv").write_text(text, encoding=encoding)
    assert read_roster(tmp_path / "roster.csv") == {"007": "学生甲", "1002": "学生乙"}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a,b\n1,2\n", "no ids"),
        ("id,name\n1,a\n1,b\n", "both a and b"),
        ("id,name\n2.02701E+11,a\n", "rounded"),
    ],
)
def test_read_roster_names_bad_input(text, words, tmp_path):
    (tmp_path / "roster.csv").write_text(text, encoding="utf-8")
    with pytest.raises(ValueError, match=words):
        read_roster(tmp_path / "roster.csv")


@pytest.mark.slow
def test_grade_checks_zip_against_roster(tmp_path, shared_launcher):
    workbook = openpyxl.Workbook()
    for row in [
        ("学号", "姓名"),
        *zip(range(1001, 1007), ["学生" + name for name in "甲乙丙丁戊己"], strict=True),
    ]:
        workbook.active.append(row)
    workbook.save(tmp_path / "roster.xlsx")
    with zipfile.ZipFile(tmp_path / "class.zip", "w") as archive:
        archive.writestr(
            "1001/a.ipynb", json.dumps(answer_handout("1001", "学生甲", slope="from own import slope"))
        )
        archive.writestr("1001/own.py", RIGHT["slope"])
        archive.writestr("1002/a.ipynb", json.dumps(answer_handout("1020", "学生乙")))
        archive.writestr("学生丙/a.ipynb", json.dumps(answer_handout("", "")))
        archive.writestr("1004.rar", "Rar!")
    out = tmp_path / "grades.csv"
    rows, printed = run_grade(tmp_path / "class.zip", "--roster", tmp_path / "roster.xlsx", out=out)
    assert [row["student_id"] for row in rows.values()] == [
        "1001",
        "1002",
        "1003",
        "1004",
        "1005",
        "1006",
        "1020",
    ]
    assert rows["class.zip/1001/a"]["total"] == "80" and "roster" not in rows["class.zip/1001/a"]["notes"]
    assert "not on the roster; id contradicts the file's path" in rows["class.zip/1002/a"]["notes"]
    assert rows["1002"]["notes"] == "not submitted; but see class.zip/1002/a.ipynb"
    assert rows["class.zip/学生丙/a"]["name"] == "学生丙" and "RAR" in rows["class.zip/1004.rar"]["notes"]
    assert (rows["1005"]["name"], rows["1005"]["notes"]) == (
        "学生戊",
        "not submitted",
    ) and "Not submitted (3)" in printed

    out.write_bytes(out.read_bytes().replace(b",1020,", b",1002,"))  # the teacher corrects the id
    rows, _ = run_grade(
        save_notebook(answer_handout("1005", "学生戊"), tmp_path / "late.ipynb"), "--update", out=out
    )
    assert [row["student_id"] for row in rows.values()] == ["1001", "1003", "1004", "1005", "1006", "1002"]
    assert "submitted" not in rows["late"]["notes"] and "roster" not in rows["class.zip/1002/a"]["notes"]
    summary = (tmp_path / "grades-summary.html").read_text(encoding="utf-8")
    assert "Absentees (1)" in summary and "学生己" in summary and "Submissions: 5." in summary
