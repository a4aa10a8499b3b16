"""The class roster, and what it says about each row: absent, unknown, or under another student's id."""

import re
from collections import Counter
from pathlib import Path

from bplab.exercises.variants import normalize_id
from bplab.grading.results import Result
from bplab.grading.rows import Row
from bplab.i18n import _

# From the most specific heading to the least, compared without case, spaces or punctuation.
ID_HEADINGS = [
    ".*学号.*|.*學號.*|学籍号|学工号|student(id|no|number|num).*",
    "sid|id|idnumber|userid|学生编号",
]
NAME_HEADINGS = [".*姓名.*|(student|full)?name", "名字|学生|student"]
MIN_PATH_ID_LENGTH = 3  # a shorter number in a path is too likely to be something else

Roster = dict[str, str]  # names by id


def read_roster(path: Path) -> Roster:
    """Read the ids and names from a table. Title rows, footers and other columns are ignored."""
    from bplab.tables.formats import read_text_rows

    rows = read_text_rows(path)
    header_index = next(
        (index for index, row in enumerate(rows) if _find_columns(row, ID_HEADINGS)), len(rows)
    )
    header = rows[header_index] if rows[header_index:] else []
    name_columns = _find_columns(header, NAME_HEADINGS)
    roster: Roster = {}
    for block, id_column in enumerate(_find_columns(header, ID_HEADINGS)):  # lists may stand side by side
        for row in rows[header_index + 1 :]:
            cells = dict(enumerate(row))
            student_id = [*re.findall(r"\w[\w.@/+-]*", normalize_id(cells.get(id_column, ""))), ""][0]
            name = " ".join(cells.get(name_columns[block], "").split()) if name_columns[block:] else ""
            if re.fullmatch(r"\d\.\d*E\+\d+", student_id, re.IGNORECASE):
                message = _(
                    "{path} has the id {id}, which a spreadsheet has rounded: format the column as text."
                )
                raise ValueError(message.format(path=path, id=student_id))
            if not re.search("[0-9A-Za-z]", student_id) or _find_columns([student_id], ID_HEADINGS):
                continue
            if roster.setdefault(student_id, name) != name:
                message = _("{path} gives the id {id} to both {first} and {second}: correct one.")
                raise ValueError(
                    message.format(path=path, id=student_id, first=roster[student_id], second=name)
                )
    if not roster:
        message = _(
            "{path} has no ids under a heading 学号 or student id: add that heading, and 姓名 or name."
        )
        raise ValueError(message.format(path=path))
    return roster


def _find_columns(row: list[str], patterns: list[str]) -> list[int]:
    headings = [re.sub(r"[\W_]", "", normalize_id(cell)).casefold() for cell in row]
    matches = (
        [index for index, text in enumerate(headings) if re.fullmatch(pattern, text)] for pattern in patterns
    )
    return next(filter(None, matches), [])


def get_id_key(student_id: str) -> str:
    """Return the id without case or leading zeros, which a spreadsheet drops."""
    return student_id.casefold().lstrip("0")


class RosterCheck:
    """Compares rows with the roster, which may be empty, and with the paths of the files."""

    def __init__(self, roster: Roster, files: list[str]):
        self.roster = roster
        self.ids_by_key = {get_id_key(student_id): student_id for student_id in roster}
        token_counts = Counter(token for file in files for token in _split_path(file))
        self.shared_tokens = {
            token for token, count in token_counts.items() if count > max(2, len(files) / 2)
        }

    def find_path_owners(self, file: str) -> list[str]:
        """Return the roster's ids that the path holds, or else the ids of the longest name that it holds."""
        keys = map(get_id_key, sorted(_split_path(file) - self.shared_tokens))
        if ids := [self.ids_by_key[key] for key in keys if key in self.ids_by_key]:
            return ids
        names = [name for name in self.roster.values() if len(name) > 1 and name in file]
        return [key for key, name in self.roster.items() if names and name == max(names, key=len)]

    def fill_identity(self, result: Result) -> None:
        """Take a missing id from the path, and a missing name from the roster."""
        if not result.student_id and len(owners := self.find_path_owners(result.file)) == 1:
            result.student_id = owners[0]
        result.name = result.name or self.roster.get(self._get_roster_id(result.student_id), "")

    def add_absentees(self, rows: list[Row]) -> list[Row]:
        """Return `rows` with one row for each absentee, and without absentee rows that are out of date."""
        submitted = {self._get_roster_id(row.student_id) for row in rows if row.file} | {""}
        rows = [
            row
            for row in rows
            if row.file or row.typed or self._get_roster_id(row.student_id) not in submitted
        ]
        present = {self._get_roster_id(row.student_id) for row in rows}
        return rows + [
            Row({"student_id": key, "name": name}) for key, name in self.roster.items() if key not in present
        ]

    def sort_rows(self, rows: list[Row]) -> list[Row]:
        indices = {student_id: index for index, student_id in enumerate(self.roster)}
        return sorted(rows, key=lambda row: indices.get(self._get_roster_id(row.student_id), len(indices)))

    def list_flags(self, rows: list[Row], other_files: list[str]) -> dict[Row, list[str]]:
        """Return each row's notes. An absentee's note names any file that may be theirs."""
        files = other_files + [row.file for row in rows]
        files_by_owner = {owner: file for file in files for owner in self.find_path_owners(file)}
        flags = {row: self._list_identity_flags(row) for row in rows if row.file and row.student_id}
        for row in filter(self.is_absent, rows):
            flags[row] = [_("not submitted")]
            if file := files_by_owner.get(self._get_roster_id(row.student_id)):
                flags[row].append(_("but see {file}").format(file=file))
        return flags

    def is_absent(self, row: Row) -> bool:
        return not row.file and bool(self._get_roster_id(row.student_id))

    def _get_roster_id(self, student_id: str) -> str:
        return student_id if student_id in self.roster else self.ids_by_key.get(get_id_key(student_id), "")

    def _list_identity_flags(self, row: Row) -> list[str]:
        flags, roster_id = [], self._get_roster_id(row.student_id)
        if self.roster and not roster_id:
            flags.append(_("id is not on the roster"))
        roster_name = self.roster.get(roster_id, "")
        if (
            roster_name
            and row.name
            and normalize_id(roster_name).casefold() != normalize_id(row.name).casefold()
        ):
            flags.append(_("the roster gives this id to {name}").format(name=roster_name))
        tokens = _split_path(row.file) - self.shared_tokens
        owners = self.find_path_owners(row.file)
        if not self.roster and row.student_id.isdigit():  # any other number of the id's length
            owners = sorted(
                token for token in tokens if token.isdigit() and len(token) == len(row.student_id)
            )
        if owners and get_id_key(row.student_id) not in map(get_id_key, [*owners, *tokens]):
            flags.append(_("id contradicts the file's path, which points to {id}").format(id=owners[0]))
        return flags


def _split_path(file: str) -> set[str]:
    """Return the parts of a path that could be an id."""
    patterns = [r"[0-9]+", r"[A-Za-z0-9]+", r"[A-Za-z0-9-]+"]
    return {
        token
        for pattern in patterns
        for token in re.findall(pattern, file)
        if len(token) >= MIN_PATH_ID_LENGTH
    }
