"""What students hand in and what a teacher does with the sheet, in the working directory."""

import csv
import io
import json
import zipfile
from pathlib import Path

from students import answer_handout, save_notebook

from bplab.cli import main
from bplab.grading.reports import load_templates

FIXTURES = Path(__file__).parent / "fixtures"
KEY = "key·revision"
ROSTER = "学号,姓名,班级\n1001,学生甲,一班\n1002,学生乙,二班\n1003,学生丙,一班\n"


class GbkMember(zipfile.ZipInfo):
    """A member as Chinese Windows writes it: a GBK name, without the UTF-8 flag."""

    def _encodeFilenameFlags(self):
        return self.filename.encode("gbk"), self.flag_bits


def create_zip(members, member_type=zipfile.ZipInfo):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(member_type(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def submit(path, student_id, name, prose="Chain rule.", **answers):
    """Save an exercise notebook that earns 80 points, but for `answers`."""
    return save_notebook(answer_handout(student_id, name, **{"10a-derivation": prose}, **answers), Path(path))


def create_report(student_id, name, write_answer, template_index=0):
    """Return notebook 7, with `write_answer(index)` in each answer cell where that is not None."""
    cells = json.loads(json.dumps(load_templates()[template_index]))
    answer_cells = [cell for cell in cells if "answer" in cell["metadata"].get("tags", [])]
    for index, cell in enumerate(answer_cells):
        cell["source"] = write_answer(index) or cell["source"]
    identity = next(
        cell for cell in cells if cell["cell_type"] == "code" and "student_name = " in cell["source"]
    )
    identity["source"] = f'student_id = "{student_id}"  # 学号\nstudent_name = "{name}"'
    return {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}


def write_roster(text=ROSTER):
    Path("roster.csv").write_text(text, encoding="utf-8")
    return "--roster", "roster.csv"


def read_rows(path="grades.csv"):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_rows(rows, encoding="utf-8-sig", delimiter=","):
    with open("grades.csv", "w", encoding=encoding, errors="replace", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)


def type_cells(cells, index=0, **options):
    rows = read_rows()
    rows[index] |= cells
    write_rows(rows, **options)


def grade(*arguments):
    assert main(["grade", *map(str, arguments)]) == 0
    return read_rows()


def select_cells(rows, *columns):
    return [tuple(row[column] for column in columns) for row in rows]


def read_page(path):
    return Path(path).read_text(encoding="utf-8")


def assert_rejected(capsys, expected_text, *arguments):
    """Assert that the command fails with this text, and changes no file."""

    def read_outputs():
        paths = [*Path().glob("grades*"), *Path().glob("grades-feedback/*")]
        return {path: path.read_bytes() for path in paths if path.is_file()}

    before = read_outputs()
    assert main(["grade", *arguments]) == 1
    assert expected_text in capsys.readouterr().err
    assert read_outputs() == before
