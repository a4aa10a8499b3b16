"""A running notebook. After a crash or a timeout it is rebuilt without the statement at fault."""

import ast
import shutil
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from IPython.core.inputtransformer2 import TransformerManager

from bplab.exercises.answers import StandIns
from bplab.exercises.errors import CallError, IncorrectAnswerError
from bplab.exercises.values import normalize_value
from bplab.grading.autograder.process import Limits, WorkerProcess, WorkerStoppedError
from bplab.i18n import _

NOTEBOOK_TIMEOUT_FACTOR = 60  # a whole notebook's wall-clock time, as a multiple of `Limits.seconds`
STARTUP_SECONDS = 60  # the first worker may have to compile the engine
MAX_TEXT_LENGTH = 500

FileReaders = dict[str, Callable[[], bytes]]  # of a student's files, by relative path


class CodeCell(NamedTuple):
    number: int  # its position in the notebook, counted from 1
    source: str
    grade_id: str = ""


@dataclass
class Session:
    """The `Answers` of one submission. Its worker runs in a copy of the student's directory."""

    limits: Limits
    interrupt_event: threading.Event
    files: FileReaders
    notebook_path: str  # among `files`
    default_id: str
    worker: WorkerProcess | None = None
    scratch_directory: str = ""
    confinement_level: str = ""
    history: list[CodeCell] = field(default_factory=list)  # the statements that have run
    errors: dict[CodeCell, str] = field(default_factory=dict)  # each statement's first error
    undefined_names: set[str] = field(default_factory=set)
    # Failures that may not occur on the student's computer: in a cell, and since `start_check`.
    cell_failures: dict[CodeCell, str] = field(default_factory=dict)
    check_failure: str = ""

    def __post_init__(self) -> None:
        timeout = NOTEBOOK_TIMEOUT_FACTOR * self.limits.seconds + STARTUP_SECONDS
        self.deadline = time.monotonic() + timeout

    def close(self) -> None:
        if self.worker:
            self.worker.close()
        shutil.rmtree(self.scratch_directory, ignore_errors=True)
        self.worker = None

    @property
    def is_expired(self) -> bool:
        return self.interrupt_event.is_set() or time.monotonic() > self.deadline

    def run_cell(self, cell: CodeCell) -> None:
        """Run one top-level statement at a time, so that an error loses only that statement."""
        try:
            sources = list(map(ast.unparse, ast.parse(TransformerManager().transform_cell(cell.source)).body))
        except (SyntaxError, ValueError, RecursionError, MemoryError):  # the worker reports it
            sources = [cell.source]
        for source in sources:
            self._restore_worker()
            self.history.append(cell._replace(source=source))
            self._run_statement(self.history[-1])

    def start_check(self) -> None:
        """Give the next check its full time."""
        self.check_failure = ""
        if worker := self._restore_worker():
            worker.start_timer()

    def get_value(self, name: str) -> Any:
        return self._request_value(["get_value", name], {})

    def call_function(self, name: str, args: tuple, kwargs: dict, stand_ins: StandIns) -> Any:
        request = ["call_function", name, normalize_value(args), normalize_value(kwargs), list(stand_ins)]
        return self._request_value(request, stand_ins)

    def _request_value(self, request: list, stand_ins: StandIns) -> Any:
        def call_stand_in(name: str, args: tuple, kwargs: dict) -> list:
            try:
                return ["", normalize_value(stand_ins[name](*args, **kwargs))]
            except Exception as error:
                return [type(error).__name__, str(error)]

        try:
            if self.is_expired or not (worker := self._restore_worker()):
                raise WorkerStoppedError(_("the notebook as a whole ran out of time"))
            reply = worker.send_request(request, call_stand_in)
        except WorkerStoppedError as error:
            self.close()
            self.check_failure = error.reason
            raise
        match reply:
            case ["value", value]:
                return value
            case ["function"]:
                return lambda *args, **kwargs: self.call_function(request[1], args, kwargs, {})
            case ["raised", str(text), depends_on_environment]:
                if depends_on_environment:
                    self.check_failure = text[:MAX_TEXT_LENGTH]
                raise CallError(text[:MAX_TEXT_LENGTH])
            case ["incorrect", str(reason), list(hints)]:
                hints = [str(hint)[:MAX_TEXT_LENGTH] for hint in hints[:1]]
                raise IncorrectAnswerError(reason[:MAX_TEXT_LENGTH], hints)
        raise IncorrectAnswerError(_("it crashed Python"))

    def _restore_worker(self) -> WorkerProcess | None:
        """Return a worker that has run the cells so far, or None if the notebook's time is over."""
        while not self.worker and not self.is_expired:
            self.scratch_directory = tempfile.mkdtemp(prefix="bplab-")
            arguments = [self._write_files(), self.default_id]
            worker = WorkerProcess(self.limits, self.interrupt_event, self.scratch_directory, arguments)
            self.worker = worker
            self.confinement_level = worker.confinement_level
            for statement in list(self.history):
                self._run_statement(statement)
            worker.start_timer()
        return self.worker

    def _write_files(self) -> str:
        """Write the student's files below the scratch directory, and return the notebook's directory."""
        root = Path(self.scratch_directory, "work")
        for name, read_file in self.files.items():
            with suppress(FileExistsError, NotADirectoryError):  # a zip may use one name for two things
                (root / name).parent.mkdir(parents=True, exist_ok=True)
                (root / name).write_bytes(read_file())
        return str((root / self.notebook_path).parent)

    def _run_statement(self, statement: CodeCell) -> None:
        if self.is_expired or not self.worker:
            return
        self.worker.start_timer()
        try:
            reply = self.worker.send_request(["run_statement", statement.source], list)
        except WorkerStoppedError as error:
            self.close()
            self.history.remove(statement)
            reply = ["errors", [(error.reason, True, "")]]
        with suppress(ValueError, TypeError, LookupError):  # the student's code can write any reply
            for text, depends_on_environment, name in reply[1]:
                message = _("in cell {number}, {error}").format(number=statement.number, error=text)
                self.errors.setdefault(statement, message[:MAX_TEXT_LENGTH])
                if name:
                    self.undefined_names.add(name)
                if depends_on_environment:
                    self.cell_failures.setdefault(statement, message[:MAX_TEXT_LENGTH])
