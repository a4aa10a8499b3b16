"""Mark one notebook's code: its cells run in a worker, and the teacher's checks run here."""

import builtins
import re
import threading
from collections import Counter
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

import bplab
from bplab.exercises import experiment
from bplab.exercises.checking import check_answer
from bplab.exercises.errors import CallError, IncorrectAnswerError
from bplab.exercises.source import CHECK_CALL, Json, get_format, get_grade_id, is_demo_cell
from bplab.exercises.variants import normalize_id
from bplab.grading.autograder.process import Limits
from bplab.grading.autograder.session import CodeCell, FileReaders, Session
from bplab.grading.rubric import Item, Rubric
from bplab.i18n import _

SEED = 513  # of the checks' inputs, so that marks can be repeated
MAX_EXTRA_CHECKS = 5  # of one exercise, at the student's own calls of `check`
MAX_CODE_LENGTH = 500_000  # characters in all code cells; the solutions have 6,000
MAX_VALUE_LENGTH = 100  # of an id, a name or a reported value


@dataclass
class AutogradeResult:
    student_id: str = ""
    name: str = ""
    has_own_variant: bool = False  # False for a format-1 handout, whose hidden activation is tanh
    marks: dict[str, float] = field(default_factory=dict)  # of the automatic items
    feedback: dict[str, IncorrectAnswerError] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    review_reasons: dict[str, str] = field(default_factory=dict)  # where the grader may have cost points
    reported_values: dict[str, str] = field(default_factory=dict)  # the numbers of exercise 9


@dataclass
class Autograder:
    """Marks notebooks, from any number of threads."""

    rubric: Rubric
    limits: Limits
    interrupt_event: threading.Event = field(default_factory=threading.Event)  # stops every worker
    confinement_levels: set[str] = field(default_factory=set)

    def mark_notebook(
        self, notebook: Json, path: str, files: FileReaders, student_id: str
    ) -> AutogradeResult:
        """Run `notebook` in a copy of the student's `files`, among which it has this `path`.

        `student_id` is used if the notebook sets none. Otherwise its own id selects its variant, since that
        is the one that the student was shown.
        """
        cells, demo_cells = self._select_cells(notebook["cells"])
        code = "\n".join(cell.source for cell in cells)
        if len(CHECK_CALL.sub("", code)) > MAX_CODE_LENGTH:
            message = _("{name} has over {limit:,} characters of code: remove pasted data.")
            raise ValueError(message.format(name=path, limit=MAX_CODE_LENGTH))
        has_own_variant = get_format(notebook) > 1 or any(call["id"] for call in CHECK_CALL.finditer(code))
        session = Session(self.limits, self.interrupt_event, files, path, student_id)
        with closing(session):
            marker = Marker(session, self.rubric, AutogradeResult(has_own_variant=has_own_variant))
            marker.run_cells(cells)
            if names := session.undefined_names:
                # A cell needs a name from further down or from a demonstration, which a second run provides.
                needed_cells = [cell for cell in demo_cells if names & set(re.findall(r"\w+", cell.source))]
                marker.run_cells(sorted(cells + needed_cells))
        self.confinement_levels.add(session.confinement_level)
        return marker.complete_result()

    def _select_cells(self, notebook_cells: list[dict]) -> tuple[list[CodeCell], list[CodeCell]]:
        """Return the cells to run, after any given code that the student deleted, and the demonstrations."""
        written_ids = {item.id for item in self.rubric.items if not item.is_automatic}
        sources = {cell["source"].strip() for cell in notebook_cells}
        cells = [CodeCell(0, source) for source in self.rubric.given_code if source not in sources]
        demo_cells: list[CodeCell] = []
        for number, cell in enumerate(notebook_cells, start=1):
            grade_id = get_grade_id(cell)
            # One keystroke turns a cell into Markdown or code, so what it was in the handout counts.
            is_code = cell["cell_type"] == "code" and grade_id not in written_ids
            if is_code or grade_id in self.rubric.answer_ids:
                target = demo_cells if is_demo_cell(cell) else cells
                target.append(CodeCell(number, cell["source"], grade_id))
        return cells, demo_cells


class Marker:
    """Judges each exercise at its check cell and at the end of the notebook, and keeps the better verdict."""

    def __init__(self, session: Session, rubric: Rubric, result: AutogradeResult):
        self.session = session
        self.rubric = rubric
        self.result = result
        self.items = [item for item in rubric.items if item.is_automatic]
        self.verdicts: dict[str, IncorrectAnswerError | None] = {}  # None: right
        self.extra_check_counts: Counter[str] = Counter()

    def run_cells(self, cells: list[CodeCell]) -> None:
        for cell in cells:
            # A stub that is left in place replaces an answer in an earlier cell, so that is judged first.
            stub_names = re.findall(r"(?s)def (\w+)\(.*?raise NotImplementedError", cell.source)
            self._judge_items(set(stub_names), "")
            self.session.run_cell(cell)
            self._judge_items({call["name"] for call in CHECK_CALL.finditer(cell.source)}, cell.grade_id)
        self._read_identity()
        for item in self.items:
            self._judge_item(item)

    def complete_result(self) -> AutogradeResult:
        result = self.result
        result.problems = list(self.session.cell_failures.values())[:10]
        for item in self.items:
            error = self.verdicts[item.id]
            result.marks[item.id] = round(item.points * (error.score if error else 1), 2)
            if error is None:
                result.review_reasons.pop(item.id, None)
                continue
            result.feedback[item.id] = self._create_feedback(item, error)
            if result.problems:  # a failed statement can affect any answer
                result.review_reasons.setdefault(item.id, result.problems[0])
        if not result.student_id:
            result.problems.append(_("student_id is not filled in"))
        return result

    def _judge_items(self, names: set[str], grade_id: str) -> None:
        for item in self.items:
            is_named = item.check_names & names and self.extra_check_counts[item.id] < MAX_EXTRA_CHECKS
            if is_named or grade_id == item.id:
                self.extra_check_counts[item.id] += 1
                self._judge_item(item)

    def _read_identity(self) -> None:
        """Keep the first id and name that are filled in, so that a later cell cannot change the student."""
        self.result.student_id = self.result.student_id or normalize_id(self._read_text("student_id"))
        self.result.name = self.result.name or " ".join(self._read_text("student_name").split())

    def _read_text(self, name: str) -> str:
        self.session.start_check()
        with suppress(IncorrectAnswerError, CallError):
            return str(self.session.get_value(name))[:MAX_VALUE_LENGTH]
        return ""

    def _judge_item(self, item: Item) -> None:
        if item.id in self.verdicts and self.verdicts[item.id] is None:
            return
        if item.uses_variant or experiment.NAME in item.check_names:
            self._read_identity()
        previous = self.verdicts.get(item.id)
        best_score = previous.score if previous and not previous.is_blank else -1
        self.session.start_check()
        error = CheckNamespace(self.session, self.rubric, self.result).run_check(item)
        if self.session.check_failure:
            self.result.review_reasons[item.id] = self.session.check_failure
        if error is None or error.score > best_score:
            self.verdicts[item.id] = error
            if experiment.NAME in item.check_names:
                self.result.reported_values[experiment.NAME] = self._read_text(experiment.NAME)

    def _create_feedback(self, item: Item, error: IncorrectAnswerError) -> IncorrectAnswerError:
        if error.is_blank:  # an error in the cell that should define the answer says more
            for cell, text in self.session.errors.items():
                if any(re.search(rf"\b{name}\b", cell.source) for name in item.check_names):
                    return IncorrectAnswerError(text)
        return replace(error)  # without the traceback, which would keep the session in memory


class CheckNamespace(dict):
    """The names that a teacher's check cell sees. Any that it does not define are the student's."""

    def __init__(self, session: Session, rubric: Rubric, result: AutogradeResult):
        super().__init__(check=self.check, np=np, bp=bplab, student_id=result.student_id)
        self["print"] = lambda *args, **kwargs: None
        self.session = session
        self.solutions = rubric.solutions
        self.has_own_variant = result.has_own_variant
        self.call_function = session.call_function
        self.get_value = self.__getitem__
        self.errors: list[IncorrectAnswerError | None] = []  # one for each call of `check`

    def __missing__(self, name: str) -> Any:
        return getattr(builtins, name) if hasattr(builtins, name) else self.session.get_value(name)

    def check(self, name: str, student_id: str | None = None, *, expected: str | None = None) -> None:
        try:
            check_answer(name, self, self.solutions, student_id if self.has_own_variant else None, SEED)
            self.errors.append(None)
        except IncorrectAnswerError as error:
            self.errors.append(error.with_traceback(None))

    def run_check(self, item: Item) -> IncorrectAnswerError | None:
        """Return the first error, with the mean score of the cell's checks, or 0 if an assertion fails."""
        try:
            exec(item.check_code or "", self)
        except IncorrectAnswerError as error:
            return error
        except OSError:
            raise
        except Exception as error:  # a teacher's own assert, or what an odd answer does to it
            return IncorrectAnswerError(" ".join(str(error).split())[:300].rstrip(".") or _("a test failed"))
        if first_error := next(filter(None, self.errors), None):
            first_error.score = float(np.mean([error.score if error else 1 for error in self.errors]))
        return first_error
