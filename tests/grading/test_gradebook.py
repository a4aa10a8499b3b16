"""Updating a grade sheet: nothing that the teacher typed is lost or moved to another student."""

import csv
import json
import shutil
from pathlib import Path

import pytest
from students import answer_handout, save_notebook

from bplab.cli import main

FIXTURES = Path(__file__).parents[1] / "fixtures"
pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("shared_launcher")]


@pytest.fixture(autouse=True)
def course_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def submit(path, student_id, name, prose="Chain rule.", **answers):
    save_notebook(answer_handout(student_id, name, **{"10a-derivation": prose}, **answers), Path(path))


def read_rows():
    with open("grades.csv", encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_rows(rows, encoding="utf-8-sig", delimiter=","):
    with open("grades.csv", "w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)


def type_cells(cells, index=0, **options):
    rows = read_rows()
    rows[index] |= cells
    write_rows(rows, **options)


def grade(*arguments):
    assert main(["grade", *arguments]) == 0
    return read_rows()


def assert_rejected(capsys, expected_text, *arguments):
    def read_outputs():
        paths = [*Path().glob("grades*"), *Path().glob("grades-feedback/*")]
        return {path: path.read_bytes() for path in paths if path.is_file()}

    before = read_outputs()
    assert main(["grade", *arguments]) == 1
    assert expected_text in capsys.readouterr().err
    assert read_outputs() == before


def read_page(path):
    return Path(path).read_text(encoding="utf-8")


@pytest.mark.parametrize("late_name", ["学生乙", "学生甲"])
def test_update_gives_another_id_under_the_same_file_name_its_own_row(late_name):
    submit("a/5-exercises.ipynb", "1001", "学生甲", "First answer.")
    submit("b/5-exercises.ipynb", "1002", late_name, "Late answer.")
    grade("a")
    type_cells({"10a-derivation": "7", "comment": "good"})
    rows = grade("b", "--update")
    assert [(row["student_id"], row["10a-derivation"], row["comment"]) for row in rows] == [
        ("1001", "7", "good"),
        ("1002", "", ""),
    ]
    page = read_page("grades-written.html")
    assert "First answer." in page and "Late answer." in page


def test_update_keeps_typed_id_name_and_note_and_removes_the_stale_page():
    submit("class/a.ipynb", "1010", "typo")
    notes = grade("class")[0]["notes"]
    shutil.copy("grades-feedback/1010-a.html", "grades-feedback/annotated.html")
    type_cells({"student_id": "1001", "name": "学生甲", "notes": f"{notes} 迟交两天"})
    grade("class", "--update")
    type_cells({"10a-derivation": "7"})
    [row] = grade("class", "--update")
    assert (row["student_id"], row["name"]) == ("1001", "学生甲")
    assert row["notes"].count("迟交两天") == 1 and "10a" not in row["notes"]
    assert sorted(path.name for path in Path("grades-feedback").iterdir()) == [
        "1001-a.html",
        "annotated.html",
    ]


def test_update_reads_gbk_semicolons_sorted_rows_and_added_cells():
    submit("class/a.ipynb", "007", "学生甲")
    submit("class/b.ipynb", "008", "学生乙")
    first, second = grade("class")
    first |= {"1-slope": "2", "10a-derivation": "6,5", "comment": "好，再想想", "late": "-1"}
    write_rows([second | {"late": ""}, first, {"name": "旁听", "10b-discussion": "4"}], "gbk", ";")
    Path("class/a.ipynb").rename("class/renamed.ipynb")
    second, first, added = grade("class", "--update")
    assert (first["file"], first["student_id"], first["late"]) == ("renamed.ipynb", "\t007", "-1")
    assert (first["total"], second["total"], added["total"]) == ("82.5", "80", "4")
    page = read_page("grades-feedback/007-renamed.html")
    assert "82.5 of 100" in page and "好，再想想" in page and "The automatic mark is 6" in page


def test_update_rejects_ambiguous_edits_and_writes_nothing(capsys):
    submit("class/a.ipynb", "1001", "")
    [row] = grade("class")
    assert_rejected(capsys, "--update", "class")
    write_rows([{key.replace("derivation", "derivation (7)"): value for key, value in row.items()}])
    assert_rejected(capsys, "10a-derivation (7)", "class", "--update")
    write_rows([row | {"10a-derivation": "65"}])
    assert_rejected(capsys, "'65' for 10a-derivation", "class", "--update")
    write_rows([row | {"total": "95"}])
    assert_rejected(capsys, "typed total 95", "class", "--update")
    write_rows([row | {"comment": "good"}])
    submit("class/a.ipynb", "1002", "")
    assert_rejected(capsys, "now has id '1002'", "class", "--update")


@pytest.mark.parametrize("name", ["grades-written.html", "grades-summary.html", "grades-state.json"])
def test_grade_keeps_an_unrelated_file_with_an_output_name(name, capsys):
    submit("class/a.ipynb", "1001", "学生甲")
    Path(name).write_text("my own notes", encoding="utf-8")
    assert_rejected(capsys, name, "class", "--force")


def test_resubmission_is_marked_afresh_and_keeps_typed_marks():
    submit("class/a.ipynb", "1001", "学生甲", slope="")
    assert grade("class")[0]["1-slope"] == "0"
    type_cells({"10a-derivation": "5", "4-step": "11"})
    submit("late/second try.ipynb", "1001", "学生甲", "A better derivation.")
    grade("late", "--update")
    [row] = grade("class", "--update")  # the first attempt does not come back
    assert (row["1-slope"], row["10a-derivation"], row["4-step"], row["total"]) == ("6", "5", "11", "84")
    assert "10a-derivation: the answer changed after you marked it" in row["notes"]
    assert [path.name for path in Path("grades-feedback").iterdir()] == ["1001-second_try.html"]


def test_resubmission_with_a_corrected_id_keeps_its_row():
    submit("class/a.ipynb", "1010", "学生甲")
    grade("class")
    type_cells({"comment": "check your id"})
    submit("class/a.ipynb", "1001", "学生甲")
    [row] = grade("class", "--update")
    assert (row["student_id"], row["comment"]) == ("1001", "check your id")
    assert [path.name for path in Path("grades-feedback").iterdir()] == ["1001-a.html"]


def test_update_opens_a_format_1_sheet_whole():
    shutil.copy(FIXTURES / "grades-format-1.csv", "grades.csv")
    shutil.copy(FIXTURES / "grades-format-1-written.html", "grades-written.html")
    notebook = json.loads((FIXTURES / "answered-format-1.ipynb.json").read_bytes())
    save_notebook(notebook, Path("class/a.ipynb"))
    type_cells({"10a-derivation": "6", "1-slope": "5", "comment": "好"})
    type_cells({"notes": read_rows()[1]["notes"] + "; 迟交"}, index=1)
    before = read_rows()
    submit("late/b.ipynb", "1003", "学生丙")
    grade("late", "--update")
    first, second, late = grade("class", "--update")
    assert second == before[1] and late["student_id"] == "1003"
    assert {**first, "notes": ""} == {**before[0], "total": "85", "notes": ""}
    assert "The hidden slope is" in read_page("grades-written.html")

    notebook["cells"][10]["source"] = "def hidden_term(b, w, g, a):\n    return a * b * (1 - b) * (w @ g)"
    save_notebook(notebook, Path("class/a.ipynb"))
    first = grade("class", "--update")[0]
    assert (first["3b-e"], first["1-slope"]) == ("8", "5") and "3b-e" not in first["notes"]
