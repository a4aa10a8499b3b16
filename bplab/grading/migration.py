"""Fill a new gradebook from a sheet of format 2 with its state file, or from a sheet alone (format 1)."""

import json
import re
from pathlib import Path

from bplab.grading import sheet
from bplab.grading.gradebook import Gradebook, normalize_number, parse_result
from bplab.grading.records import Cells, Student, Submission
from bplab.grading.roster import get_id_key
from bplab.grading.rubric import Rubric
from bplab.grading.written import compute_answer_digests
from bplab.i18n import _
from bplab.utils.markdown import sanitize_html

# The reasons for a mark of 0 that format 1 wrote, as patterns.
REASONS = r"""there is no answer
it calls bplab's own code
it returns nothing: the return line may be missing
it should return \d things: \w+(?:, \w+)*|it should return 2 things: the accuracy, the outputs
[\w ]+ came out wrong, by a mistake that this check cannot name
[\w ]+ should have shape \([\d, ]*\), not \([\d, ]*\)
it ran out of time \([\d.]+ s\), perhaps in an endless loop
it used more than [\d.]+ MB of memory
it crashed Python|it returned far too much|it waits for input\(\), and nobody is there to type
(?:line \d+ of its cell|it) raised \w+(?=:|;|$)
cell \d+ has a syntax error at `[^`]*`
student_id is empty|my_epochs should be two whole numbers|the two counts are swapped|a seed is not your own
the count for \w+ BP is not the one for id [\w-]+
the (?:steepness a|hidden unit's slope|sum over j|learning rate) is missing
the (?:threshold's |step's |threshold update's )?sign is flipped
the thresholds are (?:left out|never updated)
the (?:cross-entropy|squared-error) term is used with (?:squared error|cross-entropy)
1 − A² is used for a·tanh\(bx\)|the activation is applied twice|the slope is taken from the net input
the steepness a misses the threshold|the output has no activation|the ½ is lost|the outputs are averaged too
an \(m, 1\) array minus an \(m,\) array became \(m, m\)|a sum stands in place of the mean
the mean divides by the wrong size|a weight matrix is transposed|a bias gradient is flat, not a column
e is computed from the already updated w|the changes are returned, not the new values
annealing is applied to the previous rate, again and again|epochs are counted from 1
every epoch uses the first rate|batch_size is ignored|the last, short batch is dropped
the loop stops after one epoch|the id is used as an input|density and sugar change places
the scaling is fitted on the test rows too|threshold 0 is used on a logistic output
the accuracy is measured on the training rows""".replace("\n", "|")
ZERO_NOTE = re.compile(rf"(?:^|(?<=; ))([\w-]+(?:, [\w-]+)*): (?:{REASONS})")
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
    marks = {item_id: mark for item_id, mark in result["marks"].items() if mark is not None}
    file.result = parse_result(
        {"marks": marks, "feedback": result["feedback"], "problems": result["problems"]}
    )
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
    """Without a saved result, any cell may have been typed but a 0 that a note of format 1 explains."""
    total, notes = normalize_number(cells.pop("total", "")), cells["notes"]
    failed_ids = {item_id for ids in ZERO_NOTE.findall(notes) for item_id in ids.split(", ")}
    file = Submission(cells["file"], claimed_id=cells["student_id"], claimed_name=cells["name"])
    file.result.marks = {item_id: 0 for item_id in failed_ids if cells.get(item_id) == "0"}
    file.result.problems = [match[0] for match in ZERO_NOTE.finditer(notes)]
    student.submissions = [file] if file.file else []
    generated_notes = row.get("generated_notes", []) + file.result.problems
    cells["notes"] = sheet.remove_notes(PENDING_NOTE.sub("", notes), generated_notes)
    for column in cells.keys() - {"file", "student_id", "overall", sheet.KEY_COLUMN, *file.result.marks}:
        gradebook.set_entry(student, column, cells[column])
    marks = {item.id: float(student.get_mark(item.id)) for item in rubric.items if student.get_mark(item.id)}
    # The grader's total is from before any marks that were typed since the last update.
    automatic_marks = [mark for item_id, mark in marks.items() if item_id not in rubric.written_ids]
    passed_points = [item.points for item in rubric.items if item.is_automatic and item.id not in failed_ids]
    known_totals = [f"{sum(values):g}" for values in (marks.values(), automatic_marks, passed_points)]
    if not marks:
        gradebook.set_entry(student, "total", "" if total == "0" else total)
    elif total not in ["", row.get("cells", {}).get("total"), *known_totals]:
        message = _("the total {total} is not the sum of the marks. Clear it, and type it after updating.")
        raise ValueError(message.format(total=total))
