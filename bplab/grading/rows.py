"""The gradebook as rows: each student's cells, and the notes that depend on the rest of the class."""

from collections import defaultdict
from dataclasses import dataclass, field

from bplab.grading.assignment import find_claims, find_path_owners
from bplab.grading.gradebook import Gradebook
from bplab.grading.records import IGNORED_ID, REPORT, Cells, Student
from bplab.grading.roster import get_id_key
from bplab.grading.sheet import remove_notes, replace_unprintable
from bplab.i18n import _


@dataclass(eq=False)
class GradeRow:
    student: Student
    cells: Cells
    warnings: list[str] = field(default_factory=list)  # about its id or files
    notes: list[str] = field(default_factory=list)  # all but the teacher's
    typed_notes: str = ""
    overridden_columns: list[str] = field(default_factory=list)  # where the grader's mark differs
    is_absent: bool = False

    @property
    def label(self) -> str:
        return self.student.student_id or self.cells["file"] or self.cells["name"]

    def add_notes(self, notes: list[str]) -> None:
        self.notes += dict.fromkeys(replace_unprintable(note).strip() for note in notes)
        self.typed_notes = remove_notes(self.student.entries.get("notes", ""), self.notes)
        self.cells["notes"] = "; ".join(filter(None, [*self.notes, self.typed_notes]))


def create_rows(gradebook: Gradebook, other_files: list[str]) -> list[GradeRow]:
    """Return the rows in the roster's order. An absentee's note names any file that may be theirs."""
    roster, claims = gradebook.settings.roster, find_claims(gradebook)
    files_by_owner = {get_id_key(claim[0]): student.submissions[-1].file for student, claim in claims.items()}
    for file in other_files + [student.submissions[-1].file for student in claims]:
        files_by_owner |= dict.fromkeys(map(get_id_key, find_path_owners(file, roster, use_names=True)), file)
    has_reports = any(s.get_submission(REPORT).file or REPORT in s.entries for s in gradebook.students)
    rows = []
    for student in sort_students(gradebook):
        key = get_id_key(student.student_id)
        if not (student.submissions or student.entries or key in roster):
            continue
        row = GradeRow(student, get_identity(gradebook, student))
        _add_marks(row, gradebook, has_reports)
        row.cells = {column: replace_unprintable(text).strip() for column, text in row.cells.items()}
        row.warnings = (
            [_("unassigned"), claims[student][1]] if student in claims else _list_warnings(row, roster)
        )
        row.warnings = list(filter(None, row.warnings))
        if error := student.get_submission().error:
            row.warnings.append(_("unreadable: {error}").format(error=error.rstrip(".。")))
        row.is_absent = key in roster and not student.submissions
        row.add_notes(row.warnings + _list_marking_notes(row, list(gradebook.settings.points), has_reports))
        if row.is_absent and key in files_by_owner:
            row.add_notes([_("but see {file}").format(file=files_by_owner[key])])
        rows.append(row)
    return rows


def sort_students(gradebook: Gradebook) -> list[Student]:
    """Return the rows that are not set aside: those on the roster in its order, then the others."""
    indices = {key: index for index, key in enumerate(gradebook.settings.roster)}
    students = [student for student in gradebook.students if student.student_id != IGNORED_ID]
    return sorted(students, key=lambda student: indices.get(get_id_key(student.student_id), len(indices)))


def get_identity(gradebook: Gradebook, student: Student) -> Cells:
    """Return the roster's cells, the teacher's entries, and the file, id and name."""
    cells = gradebook.settings.roster.get(get_id_key(student.student_id), {})
    files = student.list_current_submissions()
    names = [student.entries.get("name"), cells.get("name"), *(file.claimed_name for file in files)]
    return {
        **cells,
        **student.entries,
        "file": files[0].file if files else "",
        "student_id": files[0].claimed_id if student.is_unassigned else student.student_id,
        "name": next(filter(None, names), ""),
    }


def _add_marks(row: GradeRow, gradebook: Gradebook, has_reports: bool) -> None:
    student, points, weight = row.student, gradebook.settings.points, gradebook.settings.report_weight
    row.cells |= {item_id: student.get_mark(item_id) for item_id in [*points, REPORT]}
    computed = {key: mark for key, mark in student.get_submission().result.marks.items() if key in points}
    if marks := [float(row.cells[item_id]) for item_id in points if row.cells[item_id]]:
        computed["total"] = round(sum(marks), 6)
        row.cells.setdefault("total", f"{computed['total']:g}")
    total, report = row.cells.get("total"), row.cells[REPORT]
    if has_reports and (report or total and not student.get_submission(REPORT).file):
        percentage = 100 * float(total or 0) / (sum(points.values()) or 1)
        computed["overall"] = round((1 - weight) * percentage + weight * float(report or 0), 2)
        row.cells.setdefault("overall", f"{computed['overall']:g}")
    row.overridden_columns = [key for key, mark in computed.items() if float(row.cells[key]) != mark]


def _list_warnings(row: GradeRow, roster: dict[str, Cells]) -> list[str]:
    files = [file for file in row.student.list_current_submissions() if not file.assigned_id]
    if roster and files and get_id_key(row.student.student_id) not in roster:
        return [_("id is not on the roster")]
    names = {file.claimed_name for file in files if "name" not in row.student.entries}
    other_names = sorted(name for name in names if name and get_id_key(name) != get_id_key(row.cells["name"]))
    return [_("the file has the name {name}").format(name=name) for name in other_names]


def _list_marking_notes(row: GradeRow, item_ids: list[str], has_reports: bool) -> list[str]:
    student, exercises, report = row.student, row.student.get_submission(), row.student.get_submission(REPORT)
    item_ids_by_note = defaultdict(list)
    for item_id, feedback in exercises.result.feedback.items():
        item_ids_by_note[feedback.reason].append(item_id)
    item_ids_by_note[_("your mark is kept, and the grader's differs")] = row.overridden_columns
    for item_id in [*item_ids, REPORT]:
        if reason := student.get_review_reason(item_id):
            item_ids_by_note[_("to be reviewed ({reason})").format(reason=reason)].append(item_id)
        elif student.has_outdated_mark(item_id):
            item_ids_by_note[_("the answer changed after you marked it")].append(item_id)
        elif student.get_submission(item_id).file and not row.cells[item_id]:
            item_ids_by_note[_("to be marked")].append(item_id)
    notes = exercises.result.problems + report.result.problems
    notes += [f"{', '.join(ids)}: {note}" for note, ids in item_ids_by_note.items() if ids]
    if row.is_absent:
        notes.append(_("not submitted"))
    elif report.file and not exercises.file and student.student_id:
        notes.append(_("no exercise notebook"))
    elif has_reports and exercises.file and not (report.file or row.cells[REPORT]):
        notes.append(_("no report"))
    return notes
