"""Export the gradebook as a revision of the sheet, and import what the teacher changed in any revision."""

import re
from pathlib import Path

from bplab.grading import sheet
from bplab.grading.gradebook import Gradebook, normalize_number
from bplab.grading.records import REPORT, Cells, Student, create_key
from bplab.grading.roster import get_id_key, parse_id
from bplab.grading.rows import GradeRow
from bplab.grading.sheet import KEY_COLUMN
from bplab.i18n import _


def record_revision(gradebook: Gradebook, rows: list[GradeRow]) -> list[list[str]]:
    """Store what each row holds under a new key cell. Return the table to write, from the header on."""
    settings, revision = gradebook.settings, create_key()
    columns = list(dict.fromkeys(settings.columns + sheet.list_standard_columns(settings.points)))
    added = [column for column in next(iter(settings.roster.values()), {}) if column not in columns]
    settings.columns = columns + added if settings.columns else added + columns  # formulas keep their columns
    table = [settings.columns]
    for row in rows:
        cells = {column: row.cells.get(column, "") for column in settings.columns}
        cells[KEY_COLUMN] = f"{row.student.key}.{revision}"
        table.append(list(cells.values()))
        answers = {item_id: row.student.get_answer_digest(item_id) for item_id in [*settings.points, REPORT]}
        cells["notes"] = row.typed_notes
        record = {"student": row.student.key, "cells": cells, "notes": row.notes, "answers": answers}
        gradebook.write_record("exported_rows", cells[KEY_COLUMN], record)
    return table


class SheetImporter:
    """Takes the cells that differ from what their revision wrote."""

    def __init__(self, gradebook: Gradebook, path: Path):
        self.gradebook, self.path = gradebook, path
        self.header, self.lines, self.encoding = sheet.read_sheet(path, gradebook.settings.columns)
        self.first_key = min(
            filter(None, (cells.get(KEY_COLUMN) for cells in self.lines.values())), default=""
        )
        self.row_keys: set[str] = set()
        self.new_ids: dict[Student, str] = {}  # applied together, since two rows may exchange theirs
        self.replaced_entries: list[str] = []

    def import_rows(self) -> list[str]:
        """Return the entries that were newer than the sheet, and that it replaced."""
        if not (record := self.gradebook.read_record("exported_rows", self.first_key)):
            message = _("{path} lacks this gradebook's {column}: restore that column, or rename the sheet.")
            raise ValueError(message.format(path=self.path, column=KEY_COLUMN))
        settings = self.gradebook.settings
        sheet.check_headings(self.path, self.header, list(record["cells"]), settings.points)
        newer_columns = [name for name in settings.columns if name not in [*self.header, *record["cells"]]]
        settings.columns = self.header + newer_columns
        for row_number, cells in self.lines.items():
            with sheet.locate_errors(self.path, row_number):
                self._import_row(cells)
        self.gradebook.set_ids(self.new_ids)
        return self.replaced_entries

    def _import_row(self, cells: Cells) -> None:
        student_id = parse_id(cells.get("student_id", ""))
        # A row that was added by hand gets a key too, so that importing it twice changes nothing.
        row_key = cells[KEY_COLUMN] or f"{self.first_key} {student_id or cells.get('name') or cells}"
        record = self.gradebook.read_record("exported_rows", row_key)
        edits = self._find_edits(cells, record or {"cells": {}})
        is_displaced = record and {"file", "student_id"} <= edits.keys()  # as by a sort of some columns
        if row_key in self.row_keys or cells[KEY_COLUMN] and (is_displaced or not record):
            message = _("its {column} is another row's. Undo that change or, in a new row, clear the cell.")
            raise ValueError(message.format(column=KEY_COLUMN))
        self.row_keys.add(row_key)
        record = record or {"student": self.gradebook.add_student(student_id).key, "cells": {}}
        student = next(student for student in self.gradebook.students if student.key == record["student"])
        imported = record.setdefault("imported", {})  # so that saving the same copy again changes nothing
        for column, text in edits.items():
            if column in ("file", KEY_COLUMN) or imported.get(column) == text:
                continue
            if column != "student_id":
                entry = student.entries.get(column, text)
                if entry not in (text, record["cells"].get(column), imported.get(column)):
                    self.replaced_entries.append(f"{student.student_id} {column}: {entry} → {text}")
                self.gradebook.set_entry(student, column, text, record.get("answers", {}).get(column, ""))
            elif student_id and get_id_key(student_id) != get_id_key(student.student_id):
                self.new_ids[student] = student_id
            imported[column] = text
        self.gradebook.write_record("exported_rows", row_key, record)

    def _find_edits(self, cells: Cells, record: dict) -> Cells:
        """Return the cells that differ from the written ones by more than the spreadsheet's own changes."""
        edits = {}
        for column, text in cells.items():
            written = record["cells"].get(column, "")
            if column == "notes":
                text = sheet.remove_notes(text, record.get("notes", []), self.encoding)
            pattern = sheet.create_saved_pattern(written, self.encoding)
            text = re.sub(pattern, written.replace("\\", r"\\"), text.replace("\r\n", "\n"), count=1)
            if normalize_number(text) != normalize_number(written):
                edits[column] = text
        return edits
