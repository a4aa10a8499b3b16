"""Mark one submission: its cells run in a worker, and the teacher's checks run here."""

import builtins
import re
from collections import Counter
from contextlib import closing, suppress
from typing import Any

import numpy as np

import bplab
from bplab.exercises.checking import check_answer
from bplab.exercises.errors import CallError, IncorrectAnswerError
from bplab.exercises.experiment import NAME as EXPERIMENT_NAME
from bplab.exercises.source import CHECK_CALL, get_grade_id
from bplab.exercises.variants import COMMON_ACTIVATION, get_activation, normalize_id
from bplab.grading import written
from bplab.grading.process import Launcher, Limits
from bplab.grading.results import Feedback, Result
from bplab.grading.rubric import Item, Rubric
from bplab.grading.session import Session
from bplab.grading.submission import CodeCell, Submission
from bplab.i18n import _
from bplab.utils.markdown import render_formula

SEED = 513  # the notebook's checks draw fresh inputs; the grader's are fixed, so that marks can be repeated
MAX_EXTRA_CHECKS = 5  # of one exercise, at the student's own calls of `check`
MAX_IDENTITY_LENGTH = 100


def mark_submission(submission: Submission, rubric: Rubric, launcher: Launcher, limits: Limits) -> Result:
    result = Result(submission.entry.file, submission.entry.location, submission.digest)
    result.marks = {item.id: 0 if item.is_automatic else None for item in rubric.items}
    if submission.error:
        result.is_readable = False
        result.problems = [_("unreadable: {error}").format(error=submission.error.rstrip(".。"))]
        return result
    sources = {cell.source.strip() for cell in submission.code_cells}
    cells = [CodeCell(0, source) for source in rubric.given_code if source not in sources]  # deleted imports
    cells += submission.code_cells
    own_cells = [cell for cell in cells if not _is_demo(cell, rubric)]
    with closing(Session(submission, own_cells, launcher, limits)) as session:
        marker = Marker(session, rubric, result)
        marker.run_cells(own_cells)
        if names := session.undefined_names:
            # A cell needs a name from further down or from a demonstration, which a second run provides.
            marker.run_cells(
                [cell for cell in cells if cell in own_cells or names & set(re.findall(r"\w+", cell.source))]
            )
        result.problems = list(session.problems.values())[:10]
    if not result.student_id:
        result.problems.append(_("student_id is not filled in"))
    result.code = [
        cell.source for cell in submission.code_cells if cell.source.strip() not in rubric.known_texts
    ]
    add_written_answers(submission, rubric, result)
    _add_variant(submission, rubric, result)
    return result


def _is_demo(cell: CodeCell, rubric: Rubric) -> bool:
    """Whether it is a demonstration from the handout, or only opens the explorer."""
    source = cell.source.strip()
    return source in rubric.demo_texts or re.fullmatch(r"bp\.explore\(.*\);?", source) is not None


def add_written_answers(submission: Submission, rubric: Rubric, result: Result) -> None:
    """An answer gets 0 only if the student wrote nothing anywhere, since any text or file may hold it."""
    passages = written.locate_passages(submission, rubric)
    result.written_html = written.render_passages(passages, written.list_documents(submission))
    result.prose = [
        item.text[: written.MAX_TEXT_LENGTH] for key, items in passages.items() if key for item in items
    ]
    grade_ids = set(map(get_grade_id, submission.cells))
    for item in rubric.items:
        if not item.is_automatic and not result.written_html and item.id in grade_ids:
            result.marks[item.id] = 0


def _add_variant(submission: Submission, rubric: Rubric, result: Result) -> None:
    activation = COMMON_ACTIVATION
    if submission.has_own_variant:
        if not result.student_id:
            return
        activation = get_activation(result.student_id)
    elif any(item.uses_variant for item in rubric.items):
        result.problems.append(_("common variant (tanh), from a format-1 handout"))
    formulas = (activation.format_latex(derivative) for derivative in (False, True))
    result.activation_html = "<p>" + render_formula(r", \qquad ".join(formulas), is_display=False) + "</p>"


class Marker:
    """Judges each exercise at its check cell and at the end of the notebook, and keeps the better verdict."""

    def __init__(self, session: Session, rubric: Rubric, result: Result):
        self.session, self.rubric, self.result = session, rubric, result
        self.items = [item for item in rubric.items if item.is_automatic]
        self.scores: dict[str, float] = {}
        self.extra_check_counts: Counter[str] = Counter()

    def run_cells(self, cells: list[CodeCell]) -> None:
        for cell in cells:
            if (
                self.result.name
                and self.result.student_id
                and all(self.scores.get(item.id) == 1 for item in self.items)
            ):
                return
            self.session.run_cell(cell)
            checked_names = {call["name"] for call in CHECK_CALL.finditer(cell.source)}
            for item in self.items:
                is_extra = (
                    bool(item.check_names & checked_names)
                    and self.extra_check_counts[item.id] < MAX_EXTRA_CHECKS
                )
                if is_extra or cell.grade_id == item.id or cell.source.strip() == item.handout_text.strip():
                    self.extra_check_counts[item.id] += 1
                    self._read_identity(may_change=_depends_on_id(item))
                    self._judge_item(item)
        self._read_identity(may_change=False)
        for item in self.items:
            self._judge_item(item)

    def _read_identity(self, may_change: bool) -> None:
        """Take the id at the last check that uses it. Marks earned under another id are dropped."""
        self.result.name = self.result.name or " ".join(self._read_text("student_name").split())
        if may_change or not self.result.student_id:
            student_id = normalize_id(self._read_text("student_id"))
            if student_id and student_id != self.result.student_id:
                self.result.student_id = student_id
                for item in filter(_depends_on_id, self.items):
                    self.scores.pop(item.id, None)

    def _read_text(self, name: str) -> str:
        self.session.start_timer()
        with suppress(IncorrectAnswerError, CallError):
            if isinstance(value := self.session.get_value(name), str | int | float):
                return str(value)[:MAX_IDENTITY_LENGTH]
        return ""

    def _judge_item(self, item: Item) -> None:
        previous = self.result.feedback.get(item.id)
        is_unanswered = (
            previous is not None
            and previous.reason == _("there is no answer")
            and not self.result.marks[item.id]
        )
        if (best_score := -1 if is_unanswered else self.scores.get(item.id, -1)) == 1:
            return
        self.session.start_timer()
        known_score = best_score if len(item.check_names) == 1 else -1
        score, error = CheckNamespace(
            self.session, self.rubric, self.result.student_id, known_score
        ).run_check(item)
        if score <= best_score:
            return
        self.scores[item.id], self.result.marks[item.id] = score, round(score * item.points, 2)
        self.result.feedback.pop(item.id, None)
        if error:
            later = [
                _("Also, {finding}.").format(finding=title) + f" {hint}"
                for title, hint in error.later_mistakes
            ]
            findings = list(dict.fromkeys([error.reason, *(title for title, _hint in error.later_mistakes)]))
            hints = error.hints[:1] + later + error.hints[1:]
            self.result.feedback[item.id] = Feedback(error.reason, findings, hints, error.example)
        self.result.feedback = {
            other.id: self.result.feedback[other.id]
            for other in self.items
            if other.id in self.result.feedback
        }


def _depends_on_id(item: Item) -> bool:
    return item.uses_variant or EXPERIMENT_NAME in item.check_names


class CheckNamespace(dict):
    """The names that a teacher's check cell sees. Any that it does not define are the student's."""

    def __init__(self, session: Session, rubric: Rubric, student_id: str, known_score: float):
        super().__init__(
            check=self.check, np=np, bp=bplab, student_id=student_id, print=lambda *args, **kwargs: None
        )
        self.session, self.rubric, self.call_function = session, rubric, session.call_function
        self.known_score = known_score
        self.errors: list[IncorrectAnswerError | None] = []  # one for each call of `check`

    def __missing__(self, name: str) -> Any:
        return getattr(builtins, name) if hasattr(builtins, name) else self.session.get_value(name)

    def get_value(self, name: str) -> Any:
        return self[name]

    def check(self, name: str, student_id: str | None = None, *, expected: str | None = None) -> None:
        student_id = student_id if self.session.submission.has_own_variant else None
        try:
            check_answer(name, self, self.rubric.solutions, student_id, SEED)
            self.errors.append(None)
        except IncorrectAnswerError as error:
            self.errors.append(error.with_traceback(None))

    def run_check(self, item: Item) -> tuple[float, IncorrectAnswerError | None]:
        """Return the mean score of the cell's checks, or 0 if an assertion fails, and the first error."""
        try:
            exec(item.check_code or "", self)
        except IncorrectAnswerError as error:
            return 0, error
        except OSError:
            raise
        except Exception as error:  # a teacher's own assert, or what an odd answer does to it
            return 0, IncorrectAnswerError(
                " ".join(str(error).split())[:300].rstrip(".") or _("a test failed")
            )
        scores = [error.score if error else 1 for error in self.errors]
        return float(np.mean(scores or [1])), next(filter(None, self.errors), None)
