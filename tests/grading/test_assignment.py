"""Which student a submission goes to."""

import json
from pathlib import Path

import pytest
from students import RIGHT, answer_handout, create_handout, save_notebook, write_gradients
from teacher_actions import (
    GbkMember,
    create_report,
    create_zip,
    grade,
    select_cells,
    submit,
    type_cells,
    write_roster,
)

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("course_directory")]


def test_update_keeps_marks_when_another_student_hands_in_an_identical_file():
    save_notebook(answer_handout("", ""), Path("class/1001.ipynb"))
    grade("class", *write_roster())
    type_cells({"10a-derivation": "7"})
    save_notebook(answer_handout("", ""), Path("late/1002.ipynb"))
    rows = grade("late", "--update")[:2]
    assert select_cells(rows, "file", "10a-derivation") == [("1001.ipynb", "7"), ("1002.ipynb", "0")]


def test_update_gives_another_id_at_the_same_path_its_own_row():
    submit("class/5-exercises.ipynb", "1001", "学生甲")
    grade("class")
    type_cells({"comment": "good"})
    submit("class/5-exercises.ipynb", "1002", "学生甲")
    assert select_cells(grade("class", "--update"), "student_id", "comment") == [
        ("1001", "good"),
        ("1002", ""),
    ]


def test_resubmission_is_marked_afresh_and_keeps_typed_marks():
    submit("class/a.ipynb", "1001", "学生甲", slope="")
    assert grade("class")[0]["1-slope"] == "0"
    type_cells({"10a-derivation": "5", "4-step": "11"})
    submit("late/second try.ipynb", "1001", "学生甲", "A better derivation.")
    grade("late", "--update")
    grade("class", "--update")  # the first attempt does not come back, at its own path or another
    [row] = grade(Path("class").rename("downloaded again"), "--update")
    assert select_cells([row], "1-slope", "10a-derivation", "4-step", "total") == [("6", "5", "11", "84")]
    assert "10a-derivation: the answer changed after you marked it" in row["notes"]


@pytest.mark.parametrize(
    ("path", "student_id", "name", "words"),
    [
        ("b.ipynb", "", "", "student_id is not filled in"),
        ("1002.ipynb", "1001", "学生甲", "path, which points to 1002"),
        ("b.ipynb", "1003", "学生乙", "the roster gives this name the id 1002"),
        ("b.ipynb", "1001", "Someone else", "same id as a.ipynb"),
    ],
)
def test_doubtful_file_waits_until_its_id_is_typed(path, student_id, name, words):
    submit("class/a.ipynb", "1001", "学生甲")
    grade("class", *write_roster())
    submit(f"late/{path}", student_id, name, "Mine.")
    rows = grade("late", "--update")
    assert select_cells(rows, "file") == [("a.ipynb",), ("",), ("",), (path,)]
    assert rows[3]["notes"].startswith("unassigned") and words in rows[3]["notes"]
    type_cells({"student_id": "1002", "10a-derivation": "7"}, index=3)
    rows = grade("--update")
    assert select_cells(rows, "file", "10a-derivation") == [("a.ipynb", ""), (path, "7"), ("", "")]


def test_two_files_with_one_id_wait_until_one_is_set_aside():
    submit("class/a.ipynb", "1001", "学生甲")
    submit("class/b.ipynb", "1001", "学生甲", slope="")
    assert "unassigned; same id as b.ipynb" in grade("class")[0]["notes"]
    type_cells({"student_id": "-"}, index=1)
    [row] = grade("class", "--update")
    assert row["file"] == "a.ipynb" and "unassigned" not in row["notes"]


def test_update_marks_a_notebook_again_with_the_assigned_id():
    path = submit("class/a.ipynb", "", "", gradients=write_gradients("1001"))
    assert grade("class")[0]["5-matrix"] == "0"
    path.unlink()
    type_cells({"student_id": "1001"})
    assert grade("--update")[0]["5-matrix"] == "12"
    assert [path.name for path in Path("grades-feedback").iterdir()] == ["1001.html"]


def test_update_exchanges_two_typed_ids():
    submit("class/a.ipynb", "1001", "")
    submit("class/b.ipynb", "1002", "")
    grade("class", *write_roster())
    type_cells({"student_id": "1002", "comment": "about a"})
    type_cells({"student_id": "1001", "comment": "about b"}, index=1)
    rows = grade("--update")[:2]
    assert select_cells(rows, "学号", "file", "comment") == [
        ("1001", "b.ipynb", "about b"),
        ("1002", "a.ipynb", "about a"),
    ]


def test_grade_reads_or_names_every_roster_row(capsys):
    ids = ["1001", "1002*", "1003（重修）", "1004\u200b", "计科2101", '="1006"', ""]
    lines = [f"{student_id},学生{name}" for student_id, name in zip(ids, "甲乙丙丁戊己庚", strict=True)]
    submit("class/a.ipynb", "1002", "学生乙")
    rows = grade("class", *write_roster("\n".join(["学号,姓名", *lines])))
    assert [row["student_id"] for row in rows] == ["1001", "1002", "1003", "1004", "计科2101", "1006"]
    assert rows[1]["total"] == "80" and "学生庚" in capsys.readouterr().out


@pytest.mark.parametrize("names", [["张三", "谢强", "郑伟"], ["谢强", "郑伟"]])
def test_grade_decodes_gbk_names_that_are_also_valid_utf8(names):
    Path("class.zip").write_bytes(create_zip({f"{name}.ipynb": "" for name in names}, GbkMember))
    assert {row["file"] for row in grade("class.zip")} == {f"class.zip/{name}.ipynb" for name in names}


def test_grade_gives_each_notebook_in_a_zip_its_students_files():
    members = {
        "1001/lab/a.ipynb": json.dumps(answer_handout("1001", "学生甲", slope="from own import slope")),
        "1001/lab/own.py": "exec(open('../slope.txt').read())",
        "1001/slope.txt": RIGHT["slope"],
        "学生乙/a.ipynb": json.dumps(answer_handout("", "")),
        "1003.rar": "Rar!",
    }
    Path("class.zip").write_bytes(create_zip(members))
    first, second, third = grade("class.zip", *write_roster())
    assert (first["total"], second["file"]) == ("80", "class.zip/学生乙/a.ipynb")
    assert third["total"] == "" and "RAR" in third["notes"]


def test_grade_collects_home_directories_without_following_links(capsys):
    for user in ("first", "second", "third", "fourth"):
        save_notebook(create_handout(), Path(f"home/{user}/lab/5-exercises.ipynb"))
        save_notebook(create_report("", "", lambda index: None), Path(f"home/{user}/lab/7-lab-report.ipynb"))
    submit("home/first/lab/mine.ipynb", "1001", "学生甲")
    submit("home/second/lab/5-exercises.ipynb", "1002", "学生乙", slope="from own import slope")
    Path("secret.py").write_text(RIGHT["slope"], encoding="utf-8")
    Path("home/second/lab/own.py").symlink_to("../../../secret.py")
    Path("home/third/lab").rename("elsewhere")
    Path("home/third/lab").symlink_to("../first/lab")
    rows = grade(*Path("home").glob("*/lab"), *write_roster())
    assert select_cells(rows, "file", "1-slope") == [
        ("first/lab/mine.ipynb", "6"),
        ("second/lab/5-exercises.ipynb", "0"),
        ("", ""),
    ]
    assert "1-slope" in rows[1]["notes"] and "to be reviewed" in rows[1]["notes"]
    assert "skipped (2)" in capsys.readouterr().out
    submit("home/fourth/lab/5-exercises.ipynb", "1003", "学生丙")
    assert select_cells(grade("home/*/lab", "--update"), "total") == [("80",), ("74",), ("80",)]


def test_update_reads_a_corrected_last_digit_of_a_long_id():
    submit("class/a.ipynb", "202100000000000010", "学生甲")
    grade("class")
    type_cells({"student_id": "202100000000000011"})
    assert grade("--update")[0]["student_id"].strip() == "202100000000000011"


def test_unreadable_file_never_replaces_a_submission():
    submit("home/1001/5-exercises.ipynb", "1001", "学生甲")
    Path("home/1001/mnist.gz").touch()
    Path("home/1001/Untitled.ipynb").touch()
    assert select_cells(grade("home", *write_roster()), "total") == [("80",), ("",), ("",), ("",)]
    Path("home/1001/5-exercises.ipynb").write_text("{", encoding="utf-8")
    rows = grade("home", "--update")
    assert rows[0]["total"] == "80" and all("unassigned" in row["notes"] for row in rows[3:])
