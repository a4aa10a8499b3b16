"""The rule that gives a submission to a student.

A file goes to the student whose id it holds or, if it holds none, to the one student whom its path names.
If anything points to someone else, it waits for the teacher.
"""

import re

from bplab.grading.gradebook import Gradebook
from bplab.grading.records import IGNORED_ID, Cells, Student, Submission
from bplab.grading.roster import get_id_key
from bplab.i18n import _

ID_PATTERNS = [r"[0-9]{3,}", r"[A-Za-z0-9]{3,}", r"[A-Za-z0-9-]{3,}"]  # a shorter part may be anything


def assign_submissions(gradebook: Gradebook) -> list[str]:
    """Give everyone on the roster a row, and apply the rule. Return the files that are now superseded."""
    for cells in gradebook.settings.roster.values():
        gradebook.add_student(cells["student_id"])
    earlier_files = [file for student in gradebook.students for file in student.list_current_submissions()]
    ids = {student: claim for student, (claim, conflict) in find_claims(gradebook).items() if not conflict}
    gradebook.set_ids(ids, is_teacher=False)
    current_files = {file for student in gradebook.students for file in student.list_current_submissions()}
    return [file.file for file in earlier_files if file not in current_files]


def find_claims(gradebook: Gradebook) -> dict[Student, tuple[str, str]]:
    """Return, for each unassigned row, the id that its file claims and any conflict with it."""
    waiting = [student for student in gradebook.students if student.is_unassigned]
    claims = {student: _read_claim(student.submissions[-1], gradebook.settings.roster) for student in waiting}
    owners = {student: get_id_key(student.student_id) for student in gradebook.students}
    owners |= {
        student: get_id_key(student_id) for student, (student_id, conflict) in claims.items() if not conflict
    }
    for student in filter(owners.get, waiting):
        submission = student.submissions[-1]
        others = [other for other, key in owners.items() if key == owners[student] and other is not student]
        conflicting_files = [
            file for other in others for file in other.submissions if _is_conflicting(file, submission)
        ]
        if conflicting_files:
            conflict = _("same id as {file}").format(file=conflicting_files[-1].file)
            claims[student] = claims[student][0], conflict
        elif student.entries:
            claims[student] = claims[student][0], _("confirm the id")
    return claims


def find_path_owners(file: str, roster: dict[str, Cells], use_names: bool) -> list[str]:
    """Return the roster's ids that the path holds, or else the ids of the longest name that it holds."""
    keys = {get_id_key(token) for pattern in ID_PATTERNS for token in re.findall(pattern, file)}
    students = [roster[key] for key in sorted(keys) if key in roster]
    if use_names and not students:
        names = [cells["name"] for cells in roster.values() if cells["name"][1:] and cells["name"] in file]
        named = [cells for cells in roster.values() if cells["name"] in names]
        students = [cells for cells in named if sum(cells["name"] in name for name in set(names)) == 1]
    return [cells["student_id"] for cells in students]


def _read_claim(submission: Submission, roster: dict[str, Cells]) -> tuple[str, str]:
    student_id = (submission.assigned_id or submission.claimed_id).strip(IGNORED_ID)
    owners = find_path_owners(submission.file, roster, use_names=not student_id)
    if not student_id:
        return (owners[0], "") if len(owners) == 1 else ("", _("student_id is not filled in"))
    key, name = get_id_key(student_id), get_id_key(submission.claimed_name)
    if owners and key not in map(get_id_key, owners):
        return student_id, _("id contradicts the file's path, which points to {id}").format(id=owners[0])
    namesakes = [cells for cells in roster.values() if name and get_id_key(cells["name"]) == name]
    if namesakes and roster.get(key) not in namesakes and not submission.assigned_id:
        return student_id, _("the roster gives this name the id {id}").format(id=namesakes[0]["student_id"])
    return student_id, ""


def _is_conflicting(other: Submission, submission: Submission) -> bool:
    """A resubmission holds work, is newer than the work that it replaces, and has no other name."""
    names = {get_id_key(other.claimed_name), get_id_key(submission.claimed_name)} - {""}
    is_resubmission = submission.has_work and submission.batch > other.batch and len(names) < 2
    return other.kind == submission.kind and other.has_work and not is_resubmission
