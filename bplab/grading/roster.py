"""Read the class roster."""

import re
from functools import cache
from pathlib import Path

from bplab.exercises.variants import normalize_id
from bplab.i18n import _
from bplab.tables.formats import parse_grid, read_bytes

# From the most specific heading to the least, compared without case, spaces or punctuation.
ID_HEADINGS = [".*学号.*|.*學號.*|学籍号|学工号|student(id|no|num).*", "sid|id|idnumber|userid|学生编号"]
NAME_HEADINGS = [".*姓名.*|(student|full)?name", "名字|学生|student"]


def read_roster(path: Path) -> tuple[dict[str, dict[str, str]], list[str]]:
    """Return each student's cells by id key, and the text of the rows that hold no student."""
    rows = map(list, parse_grid(read_bytes(path)).rows.values())
    header = next((row for row in rows if _find_columns(row, ID_HEADINGS)), [])  # below any title
    lines = [row + [""] * len(header) for row in rows if row != header]
    id_columns = _find_columns(header, ID_HEADINGS)
    is_repeated = id_columns[1:] and header[id_columns[0]] == header[id_columns[1]]  # lists side by side
    headings = header[: id_columns[1] - id_columns[0]] if is_repeated else header
    name_columns = _find_columns(headings, NAME_HEADINGS)
    roster: dict[str, dict[str, str]] = {}
    skipped_rows = []
    for id_column in id_columns if is_repeated else id_columns[:1]:
        for line in lines:
            cells = line[id_column - id_columns[0] :][: len(headings)]
            student_id = parse_id(line[id_column])
            name = " ".join(cells[name_columns[0]].split()) if name_columns else ""
            if re.fullmatch(r"\d\.\d*E\+\d+", student_id, re.IGNORECASE):
                message = _("{path} has the id {id}, which a spreadsheet rounded: format the column as text.")
                raise ValueError(message.format(path=path, id=student_id))
            if not (student_id.strip("-") and student_id.isascii() or name and re.search(r"\d", student_id)):
                skipped_rows.append(" ".join(filter(None, cells)))
                continue
            student = dict(zip(map(str.strip, headings), map(str.strip, cells), strict=True))
            student.pop("", None)
            first = roster.setdefault(
                get_id_key(student_id), student | {"student_id": student_id, "name": name}
            )
            if first["name"] != name:
                message = _("{path} gives the id {id} to both {first} and {second}: correct one.")
                raise ValueError(message.format(path=path, id=student_id, first=first["name"], second=name))
    if not roster:
        message = _("{path} has no ids under a heading 学号 or student id: add that heading.")
        raise ValueError(message.format(path=path))
    return roster, list(filter(None, skipped_rows))


def parse_id(text: str) -> str:
    """Return the id in a cell, without what surrounds it in 2021002*, ="2021006" or 2021003(重修)."""
    text = re.sub(r",(?=\d{3})|\.0$", "", normalize_id(text))  # a number's format
    match = re.search(r"^-$|\w[\w.@/+-]*", text)
    return match[0] if match else ""


@cache
def get_id_key(text: str) -> str:
    """Return an id or a name without case, spaces, or the leading zeros that a spreadsheet drops."""
    return re.sub("^0+(?=.)", "", normalize_id(text).casefold())


def _find_columns(row: list[str], patterns: list[str]) -> list[int]:
    headings = [re.sub(r"[\W_]", "", normalize_id(cell)).casefold() for cell in row]
    for pattern in patterns:
        if indices := [index for index, text in enumerate(headings) if re.fullmatch(pattern, text)]:
            return indices
    return []
