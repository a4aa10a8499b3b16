"""A running notebook. After a crash or a timeout it is rebuilt without the statement at fault."""

import re
import shutil
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

from bplab.exercises.answers import Namespace, StandIns
from bplab.exercises.errors import CallError, IncorrectAnswerError
from bplab.exercises.experiment import NAME as EXPERIMENT_NAME
from bplab.exercises.values import normalize_value
from bplab.grading.process import Launcher, Limits, WorkerProcess, WorkerStoppedError
from bplab.grading.submission import CodeCell, Submission
from bplab.i18n import _

COMPILE_SECONDS = 30  # extra for a statement of exercise 9, which may have to compile the engine
NOTEBOOK_TIMEOUT_FACTOR = 60  # a whole notebook's time, as a multiple of the limit for one statement
RESTART_SECONDS = 3  # charged for each new worker, so that crashes cannot go on without end
MAX_TEXT_LENGTH = 500


class Session:
    """The `Answers` of one submission. The worker starts when it is first needed."""

    def __init__(self, submission: Submission, cells: list[CodeCell], launcher: Launcher, limits: Limits):
        self.submission, self.launcher, self.limits = submission, launcher, limits
        self.code = "\n".join(cell.source for cell in cells)
        self.worker: WorkerProcess | None = None
        self.scratch_directory = ""
        self.seconds_left = NOTEBOOK_TIMEOUT_FACTOR * limits.seconds + COMPILE_SECONDS
        self.history: list[CodeCell] = []
        self.skipped_statements: dict[CodeCell, list[int]] = defaultdict(list)  # 0 stands for the whole cell
        self.errors: dict[CodeCell, str] = {}  # each cell's first error
        self.problems: dict[CodeCell, str] = {}  # syntax errors and stopped statements
        self.undefined_names: set[str] = set()

    def close(self) -> None:
        if self.worker:
            self.worker.close()
            self.seconds_left -= self.worker.used_seconds + RESTART_SECONDS
        if self.scratch_directory:
            shutil.rmtree(self.scratch_directory, ignore_errors=True)
        self.worker, self.scratch_directory = None, ""

    @property
    def is_expired(self) -> bool:
        return self.limits.interrupt.is_set() or self.seconds_left < (
            self.worker.used_seconds if self.worker else 0
        )

    def run_cell(self, cell: CodeCell) -> None:
        self.history.append(cell)
        if self.worker:
            self._execute_cell(self.worker, cell)
        self._restore_worker()

    def start_timer(self) -> None:
        """Give the next check its full time."""
        if worker := self._restore_worker():
            worker.start_timer()

    def get_value(self, name: str) -> Any:
        return self._request_value(["get_value", name], {})

    def call_function(self, name: str, args: tuple, kwargs: dict, stand_ins: StandIns) -> Any:
        request = ["call_function", name, normalize_value(args), normalize_value(kwargs), list(stand_ins)]
        return self._request_value(request, stand_ins)

    def _request_value(self, request: list, stand_ins: StandIns) -> Any:
        def call_stand_in(message: list) -> list:
            _type, name, args, kwargs = message
            try:
                return ["", normalize_value(stand_ins[name](*args, **kwargs))]
            except Exception as error:
                return [type(error).__name__, str(error)]

        if self.is_expired or not (worker := self._restore_worker()):
            raise IncorrectAnswerError(_("the notebook as a whole ran out of time"))
        name = request[1]
        try:
            reply = worker.send_request(request, call_stand_in)
        except WorkerStoppedError:
            self.close()
            raise
        match reply:
            case ["value", value]:
                return value
            case ["function"]:
                return lambda *args, **kwargs: self.call_function(name, args, kwargs, {})
            case ["raised", str(text)]:
                raise CallError(text[:MAX_TEXT_LENGTH])
            case ["incorrect", str(reason), list(hints)]:
                raise IncorrectAnswerError(
                    reason[:MAX_TEXT_LENGTH], [str(hint)[:MAX_TEXT_LENGTH] for hint in hints[:1]]
                )
        for cell, error in self.errors.items():  # why the name is undefined
            if error and re.search(rf"def {name}\b|^[^#\n]*\b{name}\b[^=\n(]*=", cell.source, re.MULTILINE):
                raise IncorrectAnswerError(error)
        return Namespace({}).get_value(name)

    def _restore_worker(self) -> WorkerProcess | None:
        """Return a worker that has run the cells so far, or None if the notebook's time is over."""
        while not self.worker and not self.is_expired:
            worker = self.worker = WorkerProcess(
                self.launcher, self.limits, self._prepare_scratch_directory()
            )
            for cell in self.history:
                if self.worker:
                    self._execute_cell(worker, cell)
            worker.start_timer()
        return self.worker

    def _prepare_scratch_directory(self) -> list:
        """Create it, with the student's modules that the notebook names. Return the start message."""
        self.scratch_directory = tempfile.mkdtemp(prefix="bplab-", dir=self.launcher.directory)
        code = self.code
        modules = {
            entry.name: entry.path
            for entry in self.submission.companions
            if re.fullmatch(r"\w+\.py", entry.name)
        }
        while names := [name for name in modules if re.search(rf"(import|from|%run|,) +{name[:-3]}\b", code)]:
            for name in names:
                if path := modules.pop(name):
                    code += Path(shutil.copyfile(path, Path(self.scratch_directory, name))).read_text(
                        "latin-1"
                    )
        needs_engine = bool(re.search(r"\.(train|sweep|Network)\b|from bplab import", code))
        return [self.scratch_directory, needs_engine, bool(re.search(r"matplotlib|pylab|\.plot", code))]

    def _execute_cell(self, worker: WorkerProcess, cell: CodeCell) -> None:
        skipped, statement_index = self.skipped_statements[cell], 0
        extra_seconds = COMPILE_SECONDS if EXPERIMENT_NAME in cell.source else 0

        def start_statement(message: list) -> None:
            nonlocal statement_index
            statement_index = int(message[1])
            if not self.is_expired:
                worker.start_timer(extra_seconds)

        if 0 in skipped or self.is_expired:
            return
        worker.start_timer()
        try:
            reply = worker.send_request(["run_cell", cell.source, skipped], start_statement)
        except WorkerStoppedError as error:
            self.close()
            skipped.append(0 if statement_index in skipped else statement_index)
            message = _("a statement in cell {number} was skipped, because {reason}")
            self.errors[cell] = self.problems[cell] = message.format(number=cell.number, reason=error.reason)
            return
        match reply:
            case ["value", [str(text), bool(is_syntax_error), list(names)]]:
                self.undefined_names.update(map(str, names))
                if is_syntax_error:
                    message = _("cell {number} has a syntax error at `{line}`")
                    text = self.problems[cell] = message.format(
                        number=cell.number, line=text[:MAX_TEXT_LENGTH]
                    )
                self.errors.setdefault(cell, text[:MAX_TEXT_LENGTH])
