"""The marking view: one question at a time across the class. `marking_view.js` shows what this renders."""

from collections import Counter
from pathlib import Path
from typing import Any

import anywidget

from bplab.exercises.variants import COMMON_ACTIVATION, get_activation
from bplab.grading.gradebook import Gradebook
from bplab.grading.pages import TEMPLATES, ClassSummary
from bplab.grading.pipeline import GradingRun, load_rubric
from bplab.grading.records import REPORT, Assessment, Student, Submission
from bplab.grading.rendering import DOCUMENT_SUFFIXES, render_document, typeset_formulas
from bplab.grading.roster import parse_id
from bplab.grading.rows import get_identity, sort_students
from bplab.grading.sheet import replace_unprintable
from bplab.i18n import _, get_language, use_language
from bplab.utils.markdown import render_formula

DECISIONS = ""  # in place of an item id


class MarkingView(anywidget.AnyWidget):
    """Mark the class of the grade sheet at `sheet_path`. Each change is stored in its gradebook at once."""

    _esm = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")

    def __init__(self, sheet_path: str | Path):
        super().__init__()
        self.sheet_path, self.language = Path(sheet_path).resolve(), get_language()
        self.gradebook = Gradebook(self.sheet_path)
        with self.gradebook.transaction():
            self.rubric = load_rubric(self.gradebook)
        self.items = {item.id: item for item in self.rubric.items}
        self.item_id = min(self.rubric.written_ids, default=REPORT)
        self.student_key = self.file_name = self.message = ""
        self.shown_answer: object = None
        self.on_msg(lambda widget, event, buffers: self.send(self.handle_event(**event)))

    def handle_event(self, action: str, student: str = "", **arguments: Any) -> dict[str, str]:
        """Call `on_<action>` for the student with this key, or else the one shown. Return the new HTML."""
        self.message = ""
        with use_language(self.language):
            try:
                if action == "export":  # in a transaction of its own
                    self.export_sheet()
                    action = "open"
                with self.gradebook.transaction():
                    students = {other.key: other for other in self.gradebook.students}
                    handle_action = getattr(self, f"on_{action}")
                    handle_action(students[student] if student else self.get_student(), **arguments)
                    return self.render_parts()
            except (ValueError, OSError, KeyError) as error:
                return {"error": _("Not done: {error}").format(error=error)}

    def export_sheet(self) -> None:
        grading = GradingRun(self.sheet_path)
        grading.execute()
        notices = [f"{title}: {', '.join(names)}" for title, names in grading.notices.items() if names]
        message = _("{path} and the feedback pages are up to date.").format(path=self.sheet_path.name)
        self.message = " ".join([message, *notices])

    def list_students(self, item_id: str) -> list[Student]:
        return [student for student in sort_students(self.gradebook) if student.get_submission(item_id).file]

    def get_student(self) -> Student:
        students = self.list_students(self.item_id) or [Student()]
        return next((student for student in students if student.key == self.student_key), students[0])

    def get_criteria(self) -> list[tuple[str, float]]:
        return (self.rubric.list_default_criteria() | self.gradebook.settings.criteria).get(self.item_id, [])

    def on_open(self, student: Student) -> None:
        self.shown_answer = None

    def on_show(self, student: Student, item: str, value: str = "") -> None:
        """Show this item of the student, or the file that `value` names."""
        self.item_id, self.student_key, self.file_name = item, student.key, value

    def on_move(self, student: Student, value: str) -> None:
        """Go to the "previous", "next" or next "unmarked" answer, around the class."""
        students = self.list_students(self.item_id)
        index = students.index(student) if students else 0
        following = students[index + 1 :] + students[: index + 1]
        if value == "unmarked":
            following = [other for other in following if other.needs_mark(self.item_id)]
            self.message = "" if following else _("Every answer to this question is marked.")
        candidates = following[-2:] if value == "previous" else following
        self.on_show(candidates[0] if candidates else student, self.item_id)

    def on_mark(self, student: Student, value: str) -> None:
        self.gradebook.set_entry(student, self.item_id, value)

    def on_comment(self, student: Student, value: str) -> None:
        student.assessments.setdefault(self.item_id, Assessment()).comment = value

    def on_toggle(self, student: Student, index: str) -> None:
        is_awarded = student.get_assessment(self.item_id).shares.get(index)
        if int(index) < len(self.get_criteria()):
            self._set_share(student, index, 0 if is_awarded else 1)

    def on_score(self, student: Student, index: str, value: str) -> None:
        """Give a part of a criterion's points."""
        share = float(value or 0) / (self.get_criteria()[int(index)][1] or 1)
        self._set_share(student, index, min(max(share, 0), 1))

    def on_edit(self, student: Student, index: str, **fields: str) -> None:
        """Set a criterion's `text` or `points`, and recompute every mark that was given with it."""
        criteria = [*self.get_criteria(), ("", 0.0)]
        text, points = criteria[int(index)]
        criteria[int(index)] = fields.get("text", text), float(fields.get("points", points) or 0)
        self.gradebook.settings.criteria[self.item_id] = criteria if any(criteria[-1]) else criteria[:-1]
        for other in self.gradebook.students:
            if (assessment := other.get_assessment(self.item_id)).shares.get(index):
                self._set_share(other, index, assessment.shares[index], assessment.answer_digest)

    def on_assign(self, student: Student, value: str) -> None:
        if student_id := parse_id(value):
            self.gradebook.set_ids({student: student_id})

    def _set_share(self, student: Student, index: str, share: float, answer_digest: str = "") -> None:
        criteria = self.gradebook.settings.criteria[self.item_id] = self.get_criteria()
        shares = student.get_assessment(self.item_id).shares | {index: share}
        points = sum(criteria[int(key)][1] * value for key, value in shares.items())
        mark = min(max(round(points, 2), 0), self.gradebook.get_max_points(self.item_id) or 0)
        self.gradebook.set_entry(student, self.item_id, f"{mark:g}", answer_digest)
        student.assessments[self.item_id].shares = shares

    def render_parts(self) -> dict[str, str]:
        """Return the page, and the answer if it has changed."""
        student, item_id = self.get_student(), self.item_id
        submission = student.get_submission(item_id)
        activation = COMMON_ACTIVATION
        if submission.result.has_own_variant and submission.result.student_id:
            activation = get_activation(submission.result.student_id)
        comments = Counter(other.get_assessment(item_id).comment.strip() for other in self.gradebook.students)
        documents = [name for name in submission.directory if name.lower().endswith(DOCUMENT_SUFFIXES)]
        page = TEMPLATES.get_template("marking.html").render(
            view=self,
            student=student,
            get_identity=lambda student: get_identity(self.gradebook, student),
            formulas=[render_formula(activation.format_latex(order > 0), False) for order in range(2)],
            comments=[comment for comment, _count in comments.most_common() if comment],
            file_names=[submission.relative_path, *documents] if submission.directory else [],
            summary=ClassSummary(self.gradebook, self.rubric, []) if item_id == DECISIONS else None,
        )
        parts = {"page": replace_unprintable(page), "subject": f"{student.key} {item_id}"}
        if self.shown_answer != (answer := (submission.key, item_id, self.file_name)):
            self.shown_answer = answer
            parts["answer"] = replace_unprintable(typeset_formulas(self._render_answer(submission)))
        return parts

    def _render_answer(self, submission: Submission) -> str:
        if name := self.file_name or (submission.relative_path if self.item_id == REPORT else ""):
            return render_document(name, self.gradebook.get_file_readers(submission))
        item = self.items.get(self.item_id)
        return TEMPLATES.get_template("answer.html").render(submission=submission, item=item)
