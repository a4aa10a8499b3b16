"""Fill a new gradebook from a sheet of format 2 with its state file, or from a sheet alone (format 1)."""

import json
import re
from pathlib import Path

from bplab.exercises.errors import IncorrectAnswerError
from bplab.grading import sheet
from bplab.grading.gradebook import Gradebook, normalize_number
from bplab.grading.records import Cells, Student, Submission
from bplab.grading.roster import get_id_key
from bplab.grading.rubric import Rubric
from bplab.grading.written import compute_answer_digests
from bplab.i18n import _
from bplab.utils.markdown import sanitize_html

PENDING_NOTE = re.compile(r"(?:^|(?<=; ))[\w, -]+: (to be marked|待批改)")
MATCHED_COLUMNS = [["file", "student_id", "name"], ["file"], ["student_id"]]  # ids and names may be retyped


def migrate_sheet(gradebook: Gradebook, path: Path, rubric: Rubric) -> None:
    header, lines, _encoding = sheet.read_sheet(path, [])
    state_path = path.with_name(f"{path.stem}-state.json")
    has_state = state_path.exists() and sheet.KEY_COLUMN not in header
    try:
        state = json.loads(state_path.read_bytes()) if has_state else {}
    except ValueError:
        raise ValueError(
            _("{path} is corrupt: delete it. No mark is lost.").format(path=state_path)
        ) from None
    if state.get("source_name") and not gradebook.settings.source_path:
        message = _("{path} was graded with --exercises {name}: give that option again.")
        raise ValueError(message.format(path=path, name=state["source_name"]))
    settings = gradebook.settings
    sheet.check_headings(path, header, [*sheet.LEADING_COLUMNS, *settings.points], settings.points)
    settings.columns = header
    for student_id, name in state.get("roster", {}).items():
        settings.roster[get_id_key(student_id)] = {"student_id": student_id, "name": name}
    saved_rows = _match_lines(lines, state.get("rows", []))
    for row_number, line in lines.items():
        cells = dict.fromkeys([*sheet.LEADING_COLUMNS, "notes"], "") | line
        student = gradebook.add_student(cells["student_id"])
        if student.submissions or student.entries:
            student = gradebook.add_student()  # a second row with one id waits for the teacher
        with sheet.locate_errors(path, row_number):
            if row_number in saved_rows and saved_rows[row_number]["result"]:
                _restore_saved_row(gradebook, student, cells, saved_rows[row_number], rubric)
            else:
                _restore_line(gradebook, student, cells, saved_rows.get(row_number, {}), rubric)
        for submission in student.submissions:
            gradebook.write_record("submissions", submission.key, submission)


def _match_lines(lines: dict[int, Cells], saved_rows: list[dict]) -> dict[int, dict]:
    matches: dict[int, dict] = {}
    for columns in MATCHED_COLUMNS:
        for row_number, cells in lines.items():
            key = [cells.get(column, "") for column in columns]
            rows = [row for row in saved_rows if [row["cells"].get(column, "") for column in columns] == key]
            if row_number not in matches and any(key) and len(rows) == 1:
                matches[row_number] = saved_rows.pop(saved_rows.index(rows[0]))
    return matches


def _restore_saved_row(
    gradebook: Gradebook, student: Student, cells: Cells, row: dict, rubric: Rubric
) -> None:
    """The files were not stored, so a submission is marked again only when it is given again."""
    result = row["result"]
    file = Submission(result["file"], result["location"], result["digest"], claimed_id=result["student_id"])
    file.claimed_name = result["name"]
    file.assigned_id = "" if cells["student_id"] == file.claimed_id else cells["student_id"]
    file.result.marks = {item_id: mark for item_id, mark in result["marks"].items() if mark is not None}
    file.result.problems = result["problems"]
    for item_id, fields in result["feedback"].items():
        error = IncorrectAnswerError(fields["reason"], fields["hints"], example=fields["example"])
        file.result.feedback[item_id] = error
    file.passages = {"code": result["code"], "prose": result["prose"]}
    file.written_html = {key: sanitize_html(html) for key, html in row["written_html"].items()}
    file.answer_digests = compute_answer_digests(file.written_html, rubric)
    for digest in row["superseded_digests"]:
        student.submissions.append(Submission("", digest=digest, batch=-1, claimed_id=file.claimed_id))
    student.submissions.append(file)
    for column, text in (
        cells | {"notes": sheet.remove_notes(cells["notes"], row["generated_notes"])}
    ).items():
        is_changed = normalize_number(text) != normalize_number(row["cells"].get(column, ""))
        if column not in ("file", "student_id") and (is_changed or column in row["typed"]):
            is_outdated = column in row["outdated_marks"] and not is_changed
            gradebook.set_entry(student, column, text, "outdated" if is_outdated else "")


def _restore_line(gradebook: Gradebook, student: Student, cells: Cells, row: dict, rubric: Rubric) -> None:
    """Without a saved result, any cell may have been typed, so each is kept as the teacher's."""
    total, notes = normalize_number(cells.pop("total", "")), cells["notes"]
    file = Submission(cells["file"], claimed_id=cells["student_id"], claimed_name=cells["name"])
    student.submissions = [file] if file.file else []
    cells["notes"] = sheet.remove_notes(PENDING_NOTE.sub("", notes), row.get("generated_notes", []))
    for column in cells.keys() - {"file", "student_id", "overall", sheet.KEY_COLUMN}:
        gradebook.set_entry(student, column, cells[column])
    marks = {item.id: float(student.get_mark(item.id)) for item in rubric.items if student.get_mark(item.id)}
    # The grader's total is from before any marks that were typed since the last update.
    automatic_marks = [mark for item_id, mark in marks.items() if item_id not in rubric.written_ids]
    passed_points = [item.points for item in rubric.items if item.is_automatic and item.id not in notes]
    known_totals = [f"{sum(values):g}" for values in (marks.values(), automatic_marks, passed_points)]
    if not marks:
        gradebook.set_entry(student, "total", "" if total == "0" else total)
    elif total not in ["", row.get("cells", {}).get("total"), *known_totals]:
        message = _("the total {total} is not the sum of the marks. Clear it, and type it after updating.")
        raise ValueError(message.format(total=total))
