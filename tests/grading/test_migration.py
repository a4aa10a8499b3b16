"""Sheets that earlier releases wrote."""

import json
import re
import shutil
from pathlib import Path

import pytest
from students import save_notebook
from teacher_actions import (
    FIXTURES,
    assert_rejected,
    grade,
    read_page,
    read_rows,
    select_cells,
    submit,
    type_cells,
    write_rows,
)

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("course_directory")]


def test_update_opens_a_format_1_sheet_whole():
    shutil.copy(FIXTURES / "grades-format-1.csv", "grades.csv")
    type_cells({"10a-derivation": "6", "1-slope": "5", "comment": "好"})
    type_cells({"notes": read_rows()[1]["notes"] + "; 迟交"}, index=1)
    before = read_rows()
    first, second = grade("--update")
    assert dict(before[1].items() - second.items()).keys() == {"notes"}
    assert sorted(second["notes"].split("; ")) == sorted(before[1]["notes"].split("; "))
    assert dict(before[0].items() - first.items()).keys() == {"total", "notes"} and first["total"] == "85"

    notebook = json.loads((FIXTURES / "answered-format-1.ipynb.json").read_bytes())
    notebook["cells"][10]["source"] = "def hidden_term(b, w, g, a):\n    return a * b * (1 - b) * (w @ g)"
    first = grade(save_notebook(notebook, Path("class/a.ipynb")), "--update")[0]
    assert (first["3b-e"], first["1-slope"]) == ("0", "5")
    assert "1-slope, 3b-e: your mark is kept, and the grader's differs" in first["notes"]
    assert "common variant" in first["notes"]
    type_cells({"3b-e": ""})
    assert grade("--update")[0]["3b-e"] == "8"


def test_update_opens_a_format_2_sheet_whole():
    shutil.copy(FIXTURES / "grades-format-2.csv", "grades.csv")
    shutil.copy(FIXTURES / "grades-format-2-state.json", "grades-state.json")
    type_cells({"10b-discussion": "5", "name": "学生二"}, index=3)
    write_rows(read_rows()[::-1])
    before = {row["name"]: row for row in read_rows()}
    before["学生二"] |= {
        "total": "85",
        "notes": "9-experiment: there is no answer; 10a-derivation: to be marked",
    }
    before["学生丁"]["total"] = ""
    rows = grade("--update")
    assert [row["name"] for row in rows] == ["学生甲", "学生二", "学生丙", "学生丁", "旁听"]
    rows = [row | {"notes": re.sub(r"; similar to \d+", "", row["notes"])} for row in rows]
    assert [dict(before[row["name"]].items() - row.items()) for row in rows] == [{}] * 5
    assert "The hidden slope is" in read_page("grades-feedback/007-学生甲.html")

    submit("late/a.ipynb", "007", "学生甲")
    assert select_cells(grade("late", "--update"), "3b-e", "4-step", "10a-derivation")[0] == ("8", "11", "6")


def test_update_without_its_gradebook_names_a_typed_total(capsys):
    submit("class/a.ipynb", "1001", "学生甲")
    grade("class")
    type_cells({"total": "85"})
    Path("grades-gradebook.sqlite").unlink()
    assert_rejected(capsys, "the total 85", "class", "--update")
    type_cells({"total": "80", "10a-derivation": "7"})
    assert select_cells(grade("class", "--update"), "total") == [("87",)]
